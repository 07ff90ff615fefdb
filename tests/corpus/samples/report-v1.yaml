format: tokenseam-report
version: 1
rows:
- tokenizer: gpt2
  corpus: en
  tokenizer_sha256: 6c22e463f235b560d938b72c533987b37b63408308afc5e669d9819174fb588f
  run: null
  documents: 1
  characters: 17
  bytes: 18
  words: 3
  tokens: 4
  byte_tokens: 0
  unknown_tokens: 0
  split_characters: 0
  unknown_characters: 0
  dropped_characters: 0
  unspaced_characters: 0
  vocabulary_size: 50257
  vocabulary_used: 4
  renyi_efficiency: 0.1280652666965864
  reference: en
  premium: 1.0
  byte_share: 0.0
  non_byte_share: 1.0
  characters_per_token: 4.25
  bytes_per_token: 4.5
  tokens_per_word: 1.3333333333333333
  flags: []
  costly_words:
  - text: tokenizer
    occurrences: 1
    extra_tokens: 1
    context: ' tokenizer'
  costly_characters: []
- tokenizer: gpt2
  corpus: he
  tokenizer_sha256: 6c22e463f235b560d938b72c533987b37b63408308afc5e669d9819174fb588f
  run: null
  documents: 1
  characters: 6
  bytes: 13
  words: 2
  tokens: 8
  byte_tokens: 5
  unknown_tokens: 0
  split_characters: 2
  unknown_characters: 0
  dropped_characters: 0
  unspaced_characters: 0
  vocabulary_size: 50257
  vocabulary_used: 8
  renyi_efficiency: 0.19209790004487962
  reference: en
  premium: 2.0
  byte_share: 0.625
  non_byte_share: 0.375
  characters_per_token: 0.75
  bytes_per_token: 1.625
  tokens_per_word: 4.0
  flags: []
  costly_words:
  - text: שלום
    occurrences: 1
    extra_tokens: 4
    context: שלום
  costly_characters:
  - text: 💩
    occurrences: 1
    extra_tokens: 2
    context: ' 💩'
  - text: ם
    occurrences: 1
    extra_tokens: 1
    context: ם
- tokenizer: bert
  corpus: en
  tokenizer_sha256: 8298a26a4ecd5275a9a490498881fce50976aca8844e016e4b701eb5b91f0dda
  run: null
  documents: 1
  characters: 17
  bytes: 18
  words: 3
  tokens: 4
  byte_tokens: 0
  unknown_tokens: 0
  split_characters: 0
  unknown_characters: 0
  dropped_characters: 0
  unspaced_characters: 0
  vocabulary_size: 30522
  vocabulary_used: 4
  renyi_efficiency: 0.13425015557350226
  reference: en
  premium: 1.0
  byte_share: 0.0
  non_byte_share: 1.0
  characters_per_token: 4.25
  bytes_per_token: 4.5
  tokens_per_word: 1.3333333333333333
  flags: []
  costly_words:
  - text: tokenizer
    occurrences: 1
    extra_tokens: 1
    context: tokenizer
  costly_characters: []
- tokenizer: bert
  corpus: he
  tokenizer_sha256: 8298a26a4ecd5275a9a490498881fce50976aca8844e016e4b701eb5b91f0dda
  run: null
  documents: 1
  characters: 6
  bytes: 13
  words: 2
  tokens: 5
  byte_tokens: 0
  unknown_tokens: 1
  split_characters: 0
  unknown_characters: 1
  dropped_characters: 0
  unspaced_characters: 0
  vocabulary_size: 30522
  vocabulary_used: 5
  renyi_efficiency: 0.15585960398455706
  reference: en
  premium: 1.25
  byte_share: 0.0
  non_byte_share: 1.0
  characters_per_token: 1.2
  bytes_per_token: 2.6
  tokens_per_word: 2.5
  flags:
  - lost_text
  costly_words:
  - text: שלום
    occurrences: 1
    extra_tokens: 3
    context: שלום
  costly_characters: []
