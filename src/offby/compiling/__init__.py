"""When to leave NumPy for a compiled loop, and how to compile one."""
