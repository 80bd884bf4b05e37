; Replaces each number by its count of Collatz steps. Lanes leave the loop at different times. One work-group.
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @collatz(ptr addrspace(1) %numbers) {
entry:
  %item = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr i32, ptr addrspace(1) %numbers, i32 %item
  %start = load i32, ptr addrspace(1) %at
  br label %test

test:
  %value = phi i32 [ %start, %entry ], [ %next, %step ]
  %count = phi i32 [ 0, %entry ], [ %more, %step ]
  %going = icmp ugt i32 %value, 1
  br i1 %going, label %step, label %done

step:
  %odd = trunc i32 %value to i1
  %triple = mul i32 %value, 3
  %up = add i32 %triple, 1
  %down = lshr i32 %value, 1
  %next = select i1 %odd, i32 %up, i32 %down
  %more = add i32 %count, 1
  br label %test

done:
  store i32 %count, ptr addrspace(1) %at
  ret void
}
