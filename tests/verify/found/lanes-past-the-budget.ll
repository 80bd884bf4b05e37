; {"target": "gfx906", "wave": 64, "opt_level": 3, "atomic_strategy": "auto", "groups": 1, "threads": 1}
; Values fill every callee-saved VGPR, so the first attempt puts the lanes for saved SGPRs past v255.
define internal void @leaf() noinline {
  fence syncscope("workgroup") seq_cst
  ret void
}

define internal void @middle(ptr addrspace(1) %out, ptr addrspace(1) %in) noinline {
  %kept = load volatile <128 x i32>, ptr addrspace(1) %in, align 16
  call void @leaf()
  store volatile <128 x i32> %kept, ptr addrspace(1) %out, align 16
  ret void
}

define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %work, ptr addrspace(1) %in, ptr addrspace(1) %sums) #0 {
  call void @middle(ptr addrspace(1) %out, ptr addrspace(1) %in)
  ret void
}

attributes #0 = { "amdgpu-flat-work-group-size"="1,64" }
