# Small bundled corpora and small models: every stage runs in minutes, and nothing is downloaded.
preset: sample
local_data: workflow/sample
seeds: [1]
experiments.nlnde.corpora:
  sample-es: {reader: files, path: spanish, licence: "Apache-2.0; model-written and model-labelled"}
experiments.mgade.corpora:
  sample-en: {reader: files, path: english, licence: "Apache-2.0; model-written and model-labelled"}
vectors: {}
learned_vectors:
  general: {experiment: nlnde, text: data/nlnde/unlabelled.jsonl, width: 8, epochs: 5, buckets: 1000, min_count: 2}
  domain: {experiment: nlnde, text: data/nlnde/unlabelled.jsonl, width: 16, epochs: 20, buckets: 1000, min_count: 1}
  bytepair: {experiment: nlnde, text: data/nlnde/corpora/sample-es/train.jsonl, width: 32, epochs: 20, buckets: 1000, min_count: 1}
  glove: {experiment: mgade, text: data/mgade/corpora/sample-en/train.jsonl, width: 32, epochs: 20, buckets: 1000, min_count: 1}
encoders:  # tiny and untrained
  nlnde: {name: null, licence: Apache-2.0}
  mgade: {name: null, licence: Apache-2.0}
experiments.nlnde.recipes: [fast, fast-corpus-only]
experiments.mgade.recipes: [fast]
own_data.vectors: {width: 16, epochs: 15, buckets: 1000, min_count: 1}
wikidata.endpoint: null
wikidata.graph: wikidata.ttl
wikidata.licence: Apache-2.0; model-written
scielo.api: null
scielo.min_characters: 0
scielo.records: articles.jsonl
scielo.requests_per_second: 1000.0
scielo.licence: Apache-2.0; model-written
families.nlnde.model.pos_tagger: null
families.nlnde.model.lstm_width: 32
families.nlnde.training.batch_size: 8
families.nlnde.training.learning_rate: 0.01
families.nlnde.training.max_epochs: 12
families.nlnde.training.noisy_sentences: 120
families.mgade.model.character_width: 50
families.mgade.model.lstm_width: 32
families.mgade.model.state_width: 32
families.mgade.model.word_hidden_width: 32
families.mgade.training.batch_size: 8
families.mgade.training.learning_rate: 0.01
families.mgade.training.max_epochs: 12
families.mgade.model.input_dropout: 0.1
families.mgade.model.output_dropout: 0.1
families.fast.model.lstm_width: 32
families.fast.training.batch_size: 8
families.fast.training.learning_rate: 0.01
families.fast.training.min_epoch_steps: 1
families.fast.training.max_epochs: 12
runs.best.training: {recurrent_networks: 2, final_epochs: 2}
runs.best.encoder.learning_rate: 0.002
runs.distilled.training.noisy_sentences: 120
