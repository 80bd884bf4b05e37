// y = a x + y. `get_global_id` lives in ROCm's device libraries, so clang's built-in functions stand in for it.
kernel void saxpy(global const float *x, global float *y, float a, int size) {
    int i = __builtin_amdgcn_workgroup_id_x() * __builtin_amdgcn_workgroup_size_x() + __builtin_amdgcn_workitem_id_x();
    if (i < size)
        y[i] = a * x[i] + y[i];
}
