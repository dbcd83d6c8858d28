"""A bundle that checks and times Ingot on a GPU. Only `pack` needs the rest of the project."""
