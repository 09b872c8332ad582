"""Makes every decision of Pullgate's. The web server, the worker and the terminal are other packages."""

__version__ = "0.2.0"
