# Everything that a study can vary. Change a value, then run `snakemake --cores 2` or `dvc repro`:
# only what reads that value runs again. docs/parameters.md lists the keys that are left out here.

preset: offline # which sources these are; the report says so
local_data: local             # relative paths below are inside this folder, whose changes are tracked
seeds: [1, 2, 3]
scored_splits: [dev, test]  # leave test out while you tune

# Each run is trained on each corpus of its experiment, with each seed. Runs are listed by what
# they read: `runs` are the paper's, and `recipes` are ours.
experiments:
  nlnde:
    runs: []
    noisy_runs:                                                                       # these read SciELO too
    - s5-no-additions
    recipes: []
    encoder_recipes: []
    taught_recipes: []           # `best` annotates SciELO for these
    recipe_vectors: [domain]
    corpora:
      pharmaconer:
        licence: CC BY 4.0; Gonzalez-Agirre et al. 2019
        path: pharmaconer
  mgade:
    runs: []
    recipes:
    - fast-no-replacement
    encoder_recipes: []
    recipe_vectors: [own, glove]  # `own` are learned from each corpus's training split
    corpora:
      # With a licence for MADE 1.0, put its training and test folders in local/made and
      # uncomment this line to get the paper's own tables.
      # made: {path: made}
      ade:
        licence: none stated, citation asked; Gurulingappa et al. 2012
        path: ade-corpus-v2
  own:  # your corpora, with any runs, trained as `pharmatag train` would
    runs: [fast]
    corpora: {}  # for example {wards: {path: /data/wards}}

# Frozen word vectors from published files.
vectors:
  general: {experiment: nlnde, licence: CC0, model: es_core_news_md, format: spacy, width: 100}
  bytepair:
    experiment: nlnde
    licence: MIT; Conneau et al. 2020
    model: FacebookAI/xlm-roberta-base
    format: transformer
    width: 300
  glove: {experiment: mgade, licence: CC0, model: en_core_web_lg, format: spacy, max_words: 200000}
learned_vectors:
  domain:
    experiment: nlnde
    text: data/nlnde/unlabelled.jsonl
    width: 100
    epochs: 8
    buckets: 100000
    min_count: 2

# What `best` fine-tunes in each experiment: a Hugging Face name or a folder. The published scores
# are of the offline preset's. The paper preset's suit the corpora, but have not been measured.
encoders:
  nlnde: {name: FacebookAI/xlm-roberta-base, licence: MIT; Conneau et al. 2020}
  mgade:
    name: sentence-transformers/all-MiniLM-L12-v2
    licence: Apache-2.0; Wang et al. 2020
    changes: {max_layers: 12, learning_rate: 0.00015, layer_decay: 1.0, empty_share: 0.35}
wikidata:
  endpoint:                                    # closes in mid-2027; any SPARQL 1.1 endpoint will do
  contact: pharmatag user  # goes into the User-Agent: Wikimedia asks for an e-mail address or a URL
  licence: Wikidata sitelinks and FamPlex, CC0; HGNC, with credit; MeSH, courtesy of the U.S. NLM; PharmaCoNER-Tagger, MIT
  languages: [es]  # names that Wikidata holds for all languages are always included
  classes:
    PROTEINAS: [Q8047, Q7187, Q11364, Q8054]  # enzyme, gene, hormone, protein
    NORMALIZABLES: [Q81915, Q37756, Q8066, Q79460, Q11358, Q177719, Q189720, Q11367, Q7946, Q28745, Q42962, Q2356542, Q47154513, Q172847, Q756, Q81163, Q134808]
  added_classes:  # not in the paper, whose Q47154513 holds families of compounds, not single drugs
    NORMALIZABLES: [Q12140, Q11173]  # medication, chemical compound

  graph: names
scielo:
  api:
  collection: esp  # Spain
  language: es
  max_articles: 10000
  requests_per_second: 2.5
  licence: CC BY 4.0; CodiEsp and CANTEMIST, Miranda-Escalada et al. 2020

  archives: [spanish-text/scielo-cases.zip, spanish-text/cantemist-cases.zip]
gazetteers:
  from_training: [UNCLEAR, NO_NORMALIZABLES]  # labels whose names are training mentions...
  min_mentions: 2  # ...seen this often
  lists: {}  # more names, a file a label, such as the annotation guidelines' examples
  case_blind: [PROTEINAS]
  refine: true  # drop names that are ordinary words in the training split; false is the paper's rule

# A family holds what its runs share. Widths are per direction for the word LSTM, and for both
# directions together for the characters.
families:
  nlnde:  # section 2.1
    model:
      characters: lstm
      character_embedding_width: 50
      character_width: 50
      vectors: [general, domain, bytepair]
      pos_tagger: es_core_news_md  # a spaCy pipeline, used only by runs with word_features
      attention_width: 50
      embedding_dropout: 0.2  # of whole embeddings; not in the paper
      input_dropout: 0.5
      lstm_width: 256
      entities: crf
    training:
      optimiser: nadam
      learning_rate: 0.002
      batch_size: 32
      max_gradient_norm: 5.0
      averaging: 0.998  # of the weights over steps; not in the paper
      max_epochs: 40
      patience: 8  # epochs without a better dev score
      noisy_sentences: 4000  # in the first epoch
      noisy_decay: 0.05
      min_noisy_sentences: 100
      device: cpu  # or cuda
  mgade:  # section 4.2
    model:
      characters: lstm
      character_embedding_width: 100
      character_width: 200
      vectors: [glove]
      lowercase: true
      input_dropout: 0.5
      lstm_width: 300
      output_dropout: 0.5
      state_width: 200  # h
      word_hidden_width: 100  # e
      attention_width: 100  # of the baselines' learned attention
      entities: softmax
      sentences: attention
      task_label: ADE
    training:
      optimiser: adam
      learning_rate: 0.001
      batch_size: 32
      max_gradient_norm: 5.0
      max_epochs: 30
      patience: 5
      stop_on: task-label
      sentence_loss: squared-error  # equation 16
      sentence_weight: 1.0  # equation 19
      attention_weight: 0.1  # of equation 18, which goes with task and self attention
      device: cpu
  fast:  # our own, and the default of `pharmatag train`
    model:
      characters: cnn
      character_embedding_width: 32
      character_width: 96
      vectors: [own]
      word_features: true
      name_features: true
      embedding_dropout: 0.15
      input_dropout: 0.2
      lstm_width: 128
      output_dropout: 0.15
      entities: crf
      sentences: attention
      attentions: [learned, task]
      attention_width: 64
      task_label: ADE
    training:
      optimiser: adam
      learning_rate: 0.003
      batch_size: 32
      max_gradient_norm: 5.0
      averaging: 0.998
      empty_share: 0.5  # of the sentences that hold nothing, drawn afresh each epoch
      replaced_share: 0.2  # of the entities, swapped each epoch for other mentions and names
      calibrate: true
      min_epoch_steps: 50  # a small corpus is read several times between dev scores
      max_epochs: 30
      patience: 10
      sentence_loss: cross-entropy
      sentence_weight: 1.0
      device: cpu

# A run is a family and what it changes. Each run that pharmatag ships is also a `--recipe` of
# `pharmatag train`, which does not read a study's copy of this file.
runs:
  s1: {family: nlnde, model: {vectors: [general, bytepair]}}
  s2: {family: nlnde}
  s3: {family: nlnde, model: {word_features: true}, training: {noisy_data: channel}}
  s4: {family: nlnde, model: {word_features: true, combine: attention}}
  s5: {family: nlnde, model: {word_features: true, combine: attention}, training: {noisy_data: channel}}
  s5-no-features: {family: nlnde, model: {combine: attention}, training: {noisy_data: channel}}
  s5-no-channel: {family: nlnde, model: {word_features: true, combine: attention}, training: {noisy_data: direct}}
  s5-no-decay: {family: nlnde, model: {word_features: true, combine: attention}, training: {noisy_data: channel, noisy_decay: 0.0}}
  s5-no-additions:  # the model as the paper describes it
    family: nlnde
    model: {word_features: true, combine: attention, embedding_dropout: 0.0}
    training: {noisy_data: channel, averaging: 0.0}
  last: {family: mgade, model: {entities: none, sentences: last}}
  attn: {family: mgade, model: {entities: none, attentions: [learned]}}
  bilstm: {family: mgade, model: {sentences: none}}
  bilstm-crf: {family: mgade, model: {entities: crf, sentences: none}}
  joint-attn: {family: mgade, model: {attentions: [learned]}}
  mgade-selfa: {family: mgade, model: {attentions: [self]}}
  mgade-taska: {family: mgade, model: {attentions: [task]}}
  mgade-duala: {family: mgade, model: {attentions: [task, self]}}
  mgade: {family: mgade, model: {attentions: [task, self], entity_embedding: true}}
  mgade-crf: {family: mgade, model: {attentions: [task, self], entity_embedding: true, entities: crf}}
  fast: {family: fast}
  fast-corpus-only: {family: fast, corpus_only: true}
  fast-no-replacement: {family: fast, training: {replaced_share: 0.0}}
  fast-no-name-features: {family: fast, model: {name_features: false}}
  fast-no-subsampling: {family: fast, training: {empty_share: 1.0}}
  fast-no-calibration: {family: fast, training: {calibrate: false}}
  best:
    family: fast
    training: {recurrent_networks: 3, final_epochs: 6}  # final epochs are on train and dev
    encoder:
      name: FacebookAI/xlm-roberta-base  # for `pharmatag train`, whatever the language
      max_layers: 8
      learning_rate: 0.0001
      layer_decay: 0.85  # of the rate, for each layer further down
      batch_size: 16
      max_gradient_norm: 1.0
      empty_share: 0.15
      max_epochs: 3
      final_epochs: 2
  distilled:
    family: fast
    training: {teacher: best, noisy_data: direct, noisy_sentences: 20000, final_epochs: 3}

# What `pharmatag train` and the `own` experiment make of a user's files.
own_data:
  held_out: 0.15  # the share of documents for dev (in a study, for test too) where none is given
  min_mentions: 2  # for a label with no list of names, noisy runs use mentions seen this often
  max_noisy_documents: 5000
  vectors: {width: 100, epochs: 15, buckets: 100000, min_count: 2, max_tokens: 3000000}

scoring:
  nlnde:
    ignore: [UNCLEAR]  # as the official scorer does
    also_ignoring: {paper-wording: [NO_NORMALIZABLES], all-types: []}
  mgade: {}
  own: {}

# Sentences whose attention the report draws.
figures:
  nlnde:
  - Las células tumorales fueron positivas para tiroglobulina y CAM5.2.
  mgade:
  - She developed severe hives and facial swelling two days after starting amoxicillin.
  - He takes ibuprofen twice daily for back pain.
