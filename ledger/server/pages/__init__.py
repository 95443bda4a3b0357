"""The pages under /ui. `site.py` lists them, `frame.py` guards them, and `rendering.py` writes them."""
