"""Write a corpus's ids to a file to train on."""
