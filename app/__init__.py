"""What people and programs touch: the command line, the server and the UI."""
