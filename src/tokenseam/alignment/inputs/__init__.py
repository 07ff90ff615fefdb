"""The kinds of input: text, pairs, words, chats, ids and sequences of integers."""
