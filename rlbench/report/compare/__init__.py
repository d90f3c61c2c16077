"""A comparison as text, LaTeX, figures and files."""
