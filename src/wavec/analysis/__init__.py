"""Facts about IR that passes and the code generator share."""
