# The built-in recipes of `pharmatag train`. docs/parameters.md describes each key.

# A family contains the values that its runs share.
# lstm_width is per direction; character_width is the sum of both directions.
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
      averaging: 0.998  # decay of the moving average of the weights; not in the paper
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
  fast:  # the default of `pharmatag train`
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
      empty_share: 0.5  # fraction of unannotated sentences that each epoch samples
      replaced_share: 0.2  # fraction of mentions that each epoch replaces
      calibrate: true
      min_epoch_steps: 50  # a small corpus is repeated within an epoch
      max_epochs: 30
      patience: 10
      sentence_loss: cross-entropy
      sentence_weight: 1.0
      device: cpu

# A run names a family and overrides its values.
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
      name: FacebookAI/xlm-roberta-base  # multilingual
      max_layers: 8
      learning_rate: 0.0001
      layer_decay: 0.85  # learning rate factor per layer below the top
      batch_size: 16
      max_gradient_norm: 1.0
      empty_share: 0.15
      max_epochs: 3
      final_epochs: 2
  distilled:
    family: fast
    training: {teacher: best, noisy_data: direct, noisy_sentences: 20000, final_epochs: 3}

# Preprocessing of a user's corpus.
own_data:
  held_out: 0.15  # fraction of documents for each missing split
  min_mentions: 2  # minimum count of a training mention in the gazetteer
  max_noisy_documents: 5000
  vectors: {width: 100, epochs: 15, buckets: 100000, min_count: 2, max_tokens: 3000000}
