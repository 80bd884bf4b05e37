"""What concerns a module as a whole: kernel interfaces, LDS and data layout, resource totals, output."""
