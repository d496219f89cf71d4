# Everything that a study can vary. Change a value, then run `snakemake --cores 2` or `dvc repro`:
# only the stages that depend on it are rerun. docs/parameters.md lists the optional keys.

preset: paper  # names the set of sources, for the report
local_data: local  # relative paths below are inside this directory, which DVC tracks
seeds: [1, 2, 3]
scored_splits: [dev, test]  # omit test while you tune

# Each run is trained on each corpus of its experiment, with each seed. Runs are grouped by their
# inputs: `runs` are the paper's models, and `recipes` are pharmatag's.
experiments:
  nlnde:
    runs: [s1, s2, s4]
    noisy_runs:  # these read SciELO too
      [s3, s5, s5-no-features, s5-no-channel, s5-no-decay, s5-no-additions]
    recipes:
      [fast, fast-corpus-only, fast-no-replacement, fast-no-name-features, fast-no-subsampling,
       fast-no-calibration]
    encoder_recipes: [best]
    taught_recipes: [distilled]  # `best` annotates SciELO for these
    recipe_vectors: [domain]
    corpora:
      pharmaconer:
        licence: CC BY 4.0; Gonzalez-Agirre et al. 2019
        downloads:
          - url: https://zenodo.org/records/4270158/files/pharmaconer.zip
  mgade:
    runs: [last, attn, bilstm, bilstm-crf, joint-attn, mgade-selfa, mgade-taska, mgade-duala, mgade, mgade-crf]
    recipes: [fast, fast-no-replacement, fast-no-calibration]
    encoder_recipes: [best]
    recipe_vectors: [own, glove]  # `own` are learned from each corpus's training split
    corpora:
      # With a licence for MADE 1.0, put its training and test directories in local/made and
      # uncomment this line to get the paper's own tables.
      # made: {path: made}
      ade:
        licence: none stated, citation asked; Gurulingappa et al. 2012
        downloads:
          - url: https://raw.githubusercontent.com/trunghlt/AdverseDrugReaction/2851af96e26050cf551a2e1f716ff861f7b1059b/ADE-Corpus-V2/DRUG-AE.rel
            sha256: 542cdc483ccc94927762eaf2c9a8ecac49a6c10037dda2895be6a6e20160f75a
          - url: https://raw.githubusercontent.com/trunghlt/AdverseDrugReaction/2851af96e26050cf551a2e1f716ff861f7b1059b/ADE-Corpus-V2/ADE-NEG.txt
            sha256: 8f506c159042ce354fbf26981dc39971dde8f09b1158d94106eab1e516e53fcf
      phee:
        licence: MIT; Sun et al. 2022
        downloads:
          - url: https://raw.githubusercontent.com/ZhaoyueSun/PHEE/41489b08675d0b63a1eb7cd4f2d1946952833eb1/data/json/train.json
            sha256: a2d6cbdae3d95cb3a7e13439164c002041061f6f9823608af483c82d17a31f2b
          - url: https://raw.githubusercontent.com/ZhaoyueSun/PHEE/41489b08675d0b63a1eb7cd4f2d1946952833eb1/data/json/dev.json
            sha256: e1e24c0dfbe6f624e590a26d294f3082d0142ffc28b9da56761f1dd45e96aa53
          - url: https://raw.githubusercontent.com/ZhaoyueSun/PHEE/41489b08675d0b63a1eb7cd4f2d1946952833eb1/data/json/test.json
            sha256: ca7e24a88f62e8201583e14f206cd4df5c543acc627abd195bea4df8acd9afdf
  own:  # your corpora, with any runs, trained as `pharmatag train` would
    runs: [fast]
    corpora: {}  # for example {wards: {path: /data/wards}}

# Frozen word vectors from published files.
vectors:
  general:
    experiment: nlnde
    licence: CC BY-SA 3.0; Grave et al. 2018
    url: https://dl.fbaipublicfiles.com/fasttext/vectors-crawl/cc.es.300.bin.gz
    format: fasttext
    width: 100  # by PCA: the paper has 100, and only 300 are published
    max_words: 200000  # rarer words are composed from their subwords
  domain:
    experiment: nlnde
    licence: CC BY 4.0; Soares et al. 2019
    url: https://zenodo.org/records/2542722/files/Embeddings_2019-01-01.zip
    member: Scielo_wiki_Fasttext*.bin  # a pattern, because the exact name is unconfirmed
    format: fasttext
    width: 100
    max_words: 200000
  bytepair:
    experiment: nlnde
    licence: BPEmb, MIT; Heinzerling and Strube 2018
    url: https://bpemb.h-its.org/es/es.wiki.bpe.vs200000.d300.w2v.bin.tar.gz
    pieces_url: https://bpemb.h-its.org/es/es.wiki.bpe.vs200000.model
    format: bpemb
  glove:
    experiment: mgade
    licence: PDDL; Pennington et al. 2014
    url: https://downloads.cs.stanford.edu/nlp/data/glove.6B.zip
    sha256: 617afb2fe6cbd085c235baf7a465b96f4112bd7f7ccb2b2cbd649fed9cbcf2fb
    member: glove.6B.300d.txt
    format: text

# Frozen fastText vectors that the study trains itself, where there is no published file.
learned_vectors: {}

# What `best` fine-tunes in each experiment: a Hugging Face name or a directory, and optionally a
# `revision`. The published scores use the offline preset's encoders; these have not been measured.
encoders:
  nlnde:
    name: PlanTL-GOB-ES/bsc-bio-ehr-es
    revision: refs/pr/1  # Hugging Face's safetensors conversion; `main` has only pickled weights
    licence: Apache-2.0; Carrino et al. 2022
  mgade:
    name: microsoft/BiomedNLP-BiomedBERT-base-uncased-abstract-fulltext
    revision: refs/pr/1
    licence: MIT; Gu et al. 2021

wikidata:
  endpoint: https://query-next.wikidata.org/sparql  # Wikimedia's QLever, or any SPARQL 1.1 endpoint
  contact: ""  # required: your e-mail address or URL, for the User-Agent header
  licence: CC0
  languages: [es]  # names that Wikidata defines for all languages are always included
  classes:
    PROTEINAS: [Q8047, Q7187, Q11364, Q8054]  # enzyme, gene, hormone, protein
    NORMALIZABLES:
      [Q81915, Q37756, Q8066, Q79460, Q11358, Q177719, Q189720, Q11367, Q7946, Q28745, Q42962,
       Q2356542, Q47154513, Q172847, Q756, Q81163, Q134808]
  added_classes:  # not in the paper, whose Q47154513 contains families of compounds, not single drugs
    NORMALIZABLES: [Q12140, Q11173]  # medication, chemical compound

scielo:
  api: https://articlemeta.scielo.org/api/v1/
  collection: esp  # Spain
  language: es
  max_articles: 2000
  min_characters: 500  # excludes a body that only links to the PDF
  requests_per_second: 2.5
  licence: each article's own, kept beside its text; most forbid redistribution

gazetteers:
  from_training: [UNCLEAR, NO_NORMALIZABLES]  # labels whose names are training mentions...
  min_mentions: 2  # ...seen this often
  lists: {}  # more names, one file per label, such as the annotation guidelines' examples
  case_blind: [PROTEINAS]
  refine: true  # drop names that are ordinary words in the training split; false is the paper's rule

# A family contains the values that its runs share. Widths are per direction for the word LSTM, and for both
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
      embedding_dropout: 0.2  # drops entire embeddings; not in the paper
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
      empty_share: 0.5  # fraction of the negative sentences, resampled each epoch
      replaced_share: 0.2  # fraction of the entities that each epoch replaces with other mentions
      calibrate: true
      min_epoch_steps: 50  # a small corpus is read several times between dev scores
      max_epochs: 30
      patience: 10
      sentence_loss: cross-entropy
      sentence_weight: 1.0
      device: cpu

# A run names a family and overrides its values. `pharmatag train --recipe` has built-in copies of
# these runs, and does not read this file.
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

# How the `own` experiment preprocesses a user's files.
own_data:
  held_out: 0.15  # the fraction of documents for dev, and for test, if that split is missing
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
