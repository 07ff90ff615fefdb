"""Write a chat as its model does, and find its parts."""
