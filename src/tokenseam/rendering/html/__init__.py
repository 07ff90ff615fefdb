"""Write pictures as HTML with no script and no request."""
