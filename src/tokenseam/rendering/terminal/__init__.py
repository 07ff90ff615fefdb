"""Write pictures as text for a terminal."""
