format: tokenseam-report
version: 2
rows:
- tokenizer: t5
  corpus: code
  tokenizer_sha256: 48e2771f02d3e13dc765f8c9a3c35d7455e1a599325d15d57347caa3f1f015db
  run: null
  documents: 1
  characters: 11
  bytes: 12
  words: 3
  tokens: 8
  byte_tokens: 0
  unknown_tokens: 1
  split_characters: 1
  unknown_characters: 1
  dropped_characters: 0
  unspaced_characters: 0
  vocabulary_size: 32100
  vocabulary_used: 7
  renyi_efficiency: 0.17621099463627346
  reference: code
  premium: 1.0
  byte_share: 0.0
  non_byte_share: 1.0
  characters_per_token: 1.375
  bytes_per_token: 1.5
  tokens_per_word: 2.6666666666666665
  flags:
  - lost_layout
  costly_words: []
  costly_characters:
  - text: ½
    occurrences: 1
    extra_tokens: 2
    context: ½
    tokens:
    - index: 0
      id: 209
      piece: ▁1
      bytes: 20 31
      start: 0
      end: 1
      kind: text
    - index: 1
      id: 2
      piece: <unk>
      bytes: ''
      start: 0
      end: 1
      kind: unknown
    - index: 2
      id: 357
      piece: '2'
      bytes: '32'
      start: 0
      end: 1
      kind: text
    skipped: []
    unaligned: []
    readings:
    - 1⁄2
    keeps_spaces: true
    rewritten: [0]
  has_chats: false
  unaligned_characters: 0
  dropped_line_breaks: 1
  dropped_indentation: 3
  keeps_layout: false
  lost_share: 0.45454545454545453
  lost_examples:
  - text: ' '
    occurrences: 3
    extra_tokens: 0
    context: "a:\n    ½"
    tokens:
    - index: 0
      id: 3
      piece: ▁
      bytes: '20'
      start: 0
      end: 0
      kind: text
    - index: 1
      id: 9
      piece: a
      bytes: '61'
      start: 0
      end: 1
      kind: text
    - index: 2
      id: 10
      piece: ':'
      bytes: 3A
      start: 1
      end: 2
      kind: text
    - index: 3
      id: 209
      piece: ▁1
      bytes: 20 31
      start: 6
      end: 8
      kind: text
    - index: 4
      id: 2
      piece: <unk>
      bytes: ''
      start: 7
      end: 8
      kind: unknown
    - index: 5
      id: 357
      piece: '2'
      bytes: '32'
      start: 7
      end: 8
      kind: text
    skipped: [2, 3, 4, 5]
    unaligned: []
    readings:
    - a
    - ':'
    - ' '
    - ' '
    - ' '
    - ' '
    - ' '
    - 1⁄2
    keeps_spaces: true
    rewritten: [7]
  - text: ½
    occurrences: 1
    extra_tokens: 0
    context: ½
    tokens:
    - index: 0
      id: 209
      piece: ▁1
      bytes: 20 31
      start: 0
      end: 1
      kind: text
    - index: 1
      id: 2
      piece: <unk>
      bytes: ''
      start: 0
      end: 1
      kind: unknown
    - index: 2
      id: 357
      piece: '2'
      bytes: '32'
      start: 0
      end: 1
      kind: text
    skipped: []
    unaligned: []
    readings:
    - 1⁄2
    keeps_spaces: true
    rewritten: [0]
  length_median: 9
  length_p95: 9
  length_p99: 9
  length_max: 9
  max_length: 4
  documents_cut: 1
  tokens_cut: 5
  length_counts:
  - [9, 1]
  longest_documents:
  - tokens: 9
    place: index 0
    file: null
    number: 0
- tokenizer: t5
  corpus: he
  tokenizer_sha256: 48e2771f02d3e13dc765f8c9a3c35d7455e1a599325d15d57347caa3f1f015db
  run: null
  documents: 2
  characters: 8
  bytes: 17
  words: 3
  tokens: 6
  byte_tokens: 0
  unknown_tokens: 3
  split_characters: 0
  unknown_characters: 7
  dropped_characters: 0
  unspaced_characters: 0
  vocabulary_size: 32100
  vocabulary_used: 2
  renyi_efficiency: 0.06679899245632
  reference: code
  premium: 0.75
  byte_share: 0.0
  non_byte_share: 1.0
  characters_per_token: 1.3333333333333333
  bytes_per_token: 2.8333333333333335
  tokens_per_word: 2.0
  flags:
  - lost_text
  - unequal_documents
  costly_words: []
  costly_characters: []
  has_chats: false
  unaligned_characters: 0
  dropped_line_breaks: 0
  dropped_indentation: 0
  keeps_layout: false
  lost_share: 0.875
  lost_examples:
  - text: ל
    occurrences: 2
    extra_tokens: 0
    context: שלום
    tokens:
    - index: 0
      id: 3
      piece: ▁
      bytes: '20'
      start: 0
      end: 0
      kind: text
    - index: 1
      id: 2
      piece: <unk>
      bytes: ''
      start: 0
      end: 4
      kind: unknown
    skipped: []
    unaligned: []
    readings: []
    keeps_spaces: true
    rewritten: []
  - text: ך
    occurrences: 1
    extra_tokens: 0
    context: לך
    tokens:
    - index: 0
      id: 3
      piece: ▁
      bytes: '20'
      start: 0
      end: 0
      kind: text
    - index: 1
      id: 2
      piece: <unk>
      bytes: ''
      start: 0
      end: 2
      kind: unknown
    skipped: []
    unaligned: []
    readings: []
    keeps_spaces: true
    rewritten: []
  - text: 💩
    occurrences: 1
    extra_tokens: 0
    context: 💩
    tokens:
    - index: 0
      id: 3
      piece: ▁
      bytes: '20'
      start: 0
      end: 0
      kind: text
    - index: 1
      id: 2
      piece: <unk>
      bytes: ''
      start: 0
      end: 1
      kind: unknown
    skipped: []
    unaligned: []
    readings: []
    keeps_spaces: true
    rewritten: []
  length_median: 3
  length_p95: 5
  length_p99: 5
  length_max: 5
  max_length: 4
  documents_cut: 1
  tokens_cut: 1
  length_counts:
  - [3, 1]
  - [5, 1]
  longest_documents:
  - tokens: 5
    place: he.txt, line 1
    file: he.txt
    number: 1
  - tokens: 3
    place: he.txt, line 2
    file: he.txt
    number: 2
