"""`amdgpu-atomic-optimizer`: where all lanes update one address, one lane does it for the wave."""
