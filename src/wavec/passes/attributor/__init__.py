"""`amdgpu-attributor`: facts about functions and pointers, inferred over the whole call graph."""
