"""`codegenprepare`: moves cheap computations into the blocks that use them, where they fold into their users."""
