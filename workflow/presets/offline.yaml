# The real corpora from a local directory, with substitutes for the vectors, Wikidata and SciELO.
# docs/reproducing.md gives the directory's layout and how to install the spaCy pipelines.
preset: offline
experiments.nlnde.corpora.pharmaconer:
  licence: CC BY 4.0; Gonzalez-Agirre et al. 2019
  path: pharmaconer
experiments.mgade.corpora.ade:
  licence: none stated, citation asked; Gurulingappa et al. 2012
  path: ade-corpus-v2
experiments.mgade.corpora.phee:
  licence: MIT; Sun et al. 2022
  path: phee
vectors:
  general: {experiment: nlnde, licence: CC0, model: es_core_news_md, format: spacy, width: 100}
  bytepair:
    experiment: nlnde
    licence: MIT; Conneau et al. 2020
    model: FacebookAI/xlm-roberta-base
    revision: e73636d4f797dec63c3081bb6ed5c7b0bb3f2089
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
encoders:
  nlnde:
    name: FacebookAI/xlm-roberta-base
    revision: e73636d4f797dec63c3081bb6ed5c7b0bb3f2089
    licence: MIT; Conneau et al. 2020
  mgade:
    name: sentence-transformers/all-MiniLM-L12-v2
    revision: a50ef00143b4d5391434df20ae11632588ac25be
    licence: Apache-2.0; Wang et al. 2020
    changes: {max_layers: 12, learning_rate: 0.00015, layer_decay: 1.0, empty_share: 0.35}
wikidata.endpoint: null
wikidata.graph: names
wikidata.licence: Wikidata sitelinks and FamPlex, CC0; HGNC, with credit; MeSH, courtesy of the U.S. NLM; PharmaCoNER-Tagger, MIT
scielo.api: null
scielo.archives: [spanish-text/scielo-cases.zip, spanish-text/cantemist-cases.zip]
scielo.max_articles: 10000
scielo.licence: CC BY 4.0; CodiEsp and CANTEMIST, Miranda-Escalada et al. 2020
