ds_read_b32 v0, v1
v_add_u32_e32 v2, v0, v0
s_endpgm
