# The report's text, without markup. Editing it rebuilds the report and retrains no model.
# published.csv, in this directory, contains Table 1 of NLNDE and Tables 1-3 of MGADE.

title: Drugs, chemicals, proteins and adverse drug events in medical text
introduction: >-
  Precision (P), recall (R) and F1 are in percent. Each score is the mean over seeds, followed by
  the standard deviation where there is more than one seed. Early stopping uses the dev split, so
  dev scores are optimistically biased and test scores are not.

presets:
  sample: >-
    This is the sample study. Its small corpora are synthetic, model-written and model-labelled, so
    its numbers only show that the pipeline works. They are no evidence for or against either paper.
  offline: >-
    The corpora are real, but the word vectors, gazetteers and unlabelled text are substitutes for
    those of the papers, which can change any score.

corpora:
  pharmaconer: PharmaCoNER
  ade: ADE Corpus V2
  phee: PHEE
  made: MADE 1.0

runs:
  s1: base
  s2: domain vectors
  s3: noisy data
  s4: attention
  s5: attention and noisy data
  s5-no-features: attention without word features
  s5-no-channel: noisy data without the channel
  s5-no-decay: noisy data without decay
  s5-no-additions: the model as the paper describes it
  last: last hidden states
  attn: learned attention
  bilstm: per-token softmax
  bilstm-crf: CRF over tokens
  joint-attn: joint baseline
  mgade-selfa: self-attention only
  mgade-taska: task attention only
  mgade-duala: both attentions
  mgade: full model
  mgade-crf: with a CRF, which the paper only suggests
  fast: the default recipe
  fast-corpus-only: no external text, vectors or gazetteers
  fast-no-replacement: no mention replacement
  fast-no-name-features: gazetteers only for mention replacement
  fast-no-subsampling: every sentence in each epoch
  fast-no-calibration: Viterbi decoding, uncalibrated
  best: ensemble of three fast networks and a transformer
  distilled: fast, distilled from best

sections:
  nlnde:
    title: NLNDE
    text: >-
      Lange, Adel and Strötgen, "NLNDE: Enhancing Neural Sequence Taggers with Attention and Noisy
      Channel for Robust Pharmacological Entity Detection". A BiLSTM-CRF tags substances and
      proteins in Spanish clinical cases. The paper reports one seed per run.
  mgade:
    title: MGADE
    text: >-
      Wunnava, Qin, Kakar, Kong and Rundensteiner, "A Dual-Attention Network for Joint Named Entity
      Recognition and Sentence Classification of Adverse Drug Events". One model tags adverse drug
      events (ADEs) at the token level and classifies whether each sentence asserts one. The paper's
      scores are on MADE 1.0.
  recipes:
    title: Built-in recipes
    text: >-
      These runs are in neither paper. If the study also has the paper's runs, the last rows are
      those with the highest dev F1: one for entities, one for ADE entities and one for sentences.

one_seed: >-
  This study has one seed, so its intervals include only the variance over documents and every claim
  is undecided.
trained_on_dev: Also trained on dev.

# Shown with the verdicts on NLNDE. Update it if you remove these additions from params.yaml.
nlnde_caveat: >-
  These runs use two techniques that the paper does not: embedding dropout and weight averaging.
  Only s5-no-additions uses neither, so the claims on attention are tested on it.

# Shown with the verdicts and Tables 1-3 of MGADE on every corpus except MADE.
mgade_caveat: >-
  Neither open corpus tests the paper's premise, that token and sentence labels inform each other,
  as MADE does. In ADE Corpus V2 only ADE sentences have spans, and in PHEE about 90% of the
  sentences are positive. The paper's scores are from another corpus: compare the ranking of the
  runs, not the values. Entities are scored by exact span. The paper may have scored tokens, which
  can change the ranking.

# Figure 2 of each paper: rows of boxes, from the input to the outputs.
architectures:
  nlnde:
    - [Character BiLSTM, General fastText, Domain fastText (from S2), Byte-pair vectors]
    - [Concatenation (S1 to S3; S3 adds the word features), "Attention, conditioned on the word features (S4, S5)"]
    - [BiLSTM over the sentence]
    - ["CRF, for annotated text", "Noisy channel, for text that the gazetteers tagged (S3, S5)"]
  mgade:
    - [Word vectors, Character BiLSTM]
    - [BiLSTM over the sentence]
    - ["Each word's tag probabilities, which are the entity output"]
    - [States weighted by task-specific attention, States weighted by supervised self-attention, Entity prediction embedding]
    - [The probability that the sentence asserts an ADE]

# Figure 4 of NLNDE, as published.
published_attention:
  positivas: {characters: 0.00, general: 0.16, domain: 0.05, bytepair: 0.79}
  para: {characters: 0.00, general: 0.07, domain: 0.03, bytepair: 0.90}
  antitiroglobulina: {characters: 0.00, general: 0.10, domain: 0.27, bytepair: 0.63}
  CAM5.2: {characters: 0.00, general: 0.31, domain: 0.42, bytepair: 0.28}

departures:
  nlnde:
    - >-
      Every run except s5-no-additions uses dropout of entire embeddings (embedding_dropout) and a
      moving average of its weights (averaging). The paper uses neither. Gradients are clipped.
    - >-
      The paper says that NO_NORMALIZABLES is not scored, but the official scorer excludes UNCLEAR.
      The main tables use the official protocol. Early stopping uses all four types.
    - The organisers' tokeniser and POS tagger cannot be installed. The runs use pharmatag's tokeniser and spaCy.
    - >-
      The paper gives no hidden size for the characters or the attention, and no size for the first
      noisy set. They are parameters here.
    - Word frequency is counted on the training split, excluding the current occurrence.
    - Frozen vectors are scaled to a root mean square of 1, and reduced by PCA if their dimension exceeds the limit.
    - >-
      Unless gazetteers.refine is false, a name is removed if most of its matches in the training
      split overlap no entity, and that split determines the label of a name that is in two lists.
    - The gazetteers omit the annotation guidelines' examples, unless gazetteers.lists has them.
    - >-
      wikidata.added_classes adds medications and chemical compounds, since the paper's class
      contains families of compounds.
    - >-
      Equation 4 takes the softmax of the emission scores. The channel is initialised to the
      confusion matrix plus 0.5, and is trained.
    - Each epoch trains on a new sample of the noisy data, then on the clean data.
    - Duplicates of dev and test cases are removed from the unlabelled text.
  mgade:
    - >-
      MADE 1.0 requires a data use agreement. Without it, the corpora are ADE Corpus V2, split by
      article, and PHEE, mapped onto MADE's types.
    - Equation 6 has one ADE class and the tags have two, so B-ADE and I-ADE are summed.
    - The paper gives neither the weight of equation 18 nor the batch size. They are parameters here.
    - The BiLSTM's states are projected to h and then to e by tanh layers.
    - The most probable valid tag sequence is decoded, so no entity starts with an I tag.
    - The sentence head's bias is initialised from the training split's base rate.
    - Dropout is applied before and after the BiLSTM. Gradients are clipped.
    - With a CRF, the attentions take the softmax of the emission scores.
    - The joint baseline is the shared BiLSTM, the token head, and a sentence head with learned attention.
    - >-
      The paper has no dev split and no stopping rule. Early stopping uses the mean of ADE span F1
      and sentence F1 on dev, which for MADE is a tenth of the training patients.
    - In MADE, a sentence is positive if it contains an ADE in an adverse relation with a drug.
    - ADE entity F1 is by exact span. The paper does not say whether it counts spans or words.

captions:
  any-verdicts:
    title: Verdicts on the papers' claims
    text: >-
      Each check is a difference in points, with a 95% interval over seeds and documents. It holds
      if the entire interval is consistent with the claim, fails if no part of it is, and is
      otherwise undecided. A claim holds if all its checks hold, and fails if any fails. The
      published difference follows; on the paper's corpus, it is marked if it is above or below the
      interval.
  any-figure-1:
    title: Figure 1. A tagged sentence
    text: The predicted tags of a sentence written for this report.
  any-figure-2:
    title: Figure 2. The model
    text: From the input, at the top, to the outputs.
  any-calibration:
    title: Calibration
    text: >-
      Expected calibration error (ECE), in points: the mean absolute difference between confidence
      and accuracy, in ten bins of equal width. Entity scores are evaluated over the predicted
      entities, and sentence scores over all sentences. A calibrated recipe was fitted to dev, so
      only its test value is unbiased.
  any-reliability:
    title: Reliability of the scores
    text: >-
      Below the dotted line a run is overconfident, and above it underconfident. Seeds are pooled,
      and bins with fewer than ten predictions are omitted.
  any-curves:
    title: Learning curves
    text: >-
      The dev score used for early stopping, with a line for each seed and BiLSTM and a marker at
      its best epoch. Only runs with the same heads use the same metric. A transformer has no line,
      and a student's score is inflated if its teacher was trained on dev.
  nlnde-table-1:
    title: Table 1. Entities, by run
    text: >-
      Exact matches of type, start and end, micro-averaged. As in the official scorer, UNCLEAR is
      excluded from both gold and predictions. These runs use embedding dropout and weight
      averaging, which the paper does not. The next table has S5 without them.
  nlnde-ablations:
    title: Ablations of S5
    text: >-
      Each run removes a component of S5. The change is paired, with a 95% interval over seeds and
      documents.
  nlnde-protocols:
    title: Alternative metrics
    text: >-
      The official scorer excludes UNCLEAR; the paper's wording excludes NO_NORMALIZABLES instead.
      Tags are scored by seqeval in strict IOB2 mode. Overlap accepts any shared character. Unseen
      is recall on mentions that the training split never annotates.
  nlnde-types:
    title: F1 by type
    text: Exact matches. A rare type, such as NO_NORMALIZABLES, has too few mentions for training or evaluation.
  nlnde-gazetteers:
    title: Coverage and precision of the gazetteers
    text: >-
      Gazetteer matching without a model, by exact match. Coverage is recall of the gold entities.
      The gazetteers were filtered on the training split, so their precision there is inflated.
  nlnde-attention:
    title: Mean attention over embeddings
    text: >-
      The mean weight of each embedding, in percent, over all tokens and over those of gold
      entities. Embedding dropout encourages a run to use every embedding. The paper suggests that
      its character embedding is unused because its other vectors all have subwords; the general
      vectors of the offline preset have none.
  nlnde-figure-3:
    title: Figure 3. Confusion matrix of the automatic annotation
    text: >-
      Gold tags against gazetteer tags on the training split. Each row is divided by its number of
      words, given in brackets. The noisy channel is initialised from this matrix. The gazetteers
      were filtered on the same split, so they have more false positives on other text.
  nlnde-figure-4:
    title: Figure 4. Attention over embeddings
    text: The attention weight of each embedding for each word. A word's weights sum to 1.
  nlnde-figure-4-paper:
    title: Figure 4, as published
    text: The paper's tokeniser does not split CAM5.2.
  mgade-table-1:
    title: Table 1. ADE sentences
    text: >-
      Scores of the positive class. The all-positive baseline (always yes) can have a high F1, but
      has a Matthews correlation of 0, on a scale from -1 to 1.
  mgade-table-2:
    title: Table 2. ADE entities
    text: Exact matches of ADE spans, over all sentences.
  mgade-table-3-entities:
    title: Table 3. Effect of dual attention, on ADE entities
    text: Only the full model has the entity prediction embedding.
  mgade-table-3-sentences:
    title: Table 3. Effect of dual attention, on ADE sentences
    text: Only the full model has the entity prediction embedding.
  mgade-protocols:
    title: Alternative metrics for ADE entities
    text: >-
      The paper does not say whether it scores spans or words. Scoring only within ADE sentences
      ignores the false positives in other sentences. Tags are scored by seqeval in strict IOB2
      mode. Overlap accepts any shared character. Unseen is recall on mentions that the training
      split never annotates.
  mgade-types:
    title: F1 by type
    text: Exact matches. Overlapping and discontinuous gold spans count, although BIO tags cannot represent them.
  mgade-figure-3:
    title: Figure 3. The two attentions
    text: >-
      Task-specific attention is derived from the probability that a word is part of an ADE;
      supervised self-attention is derived from the probability of its most probable tag. Each sums
      to 1 over the sentence, so where there is no ADE, task-specific attention only amplifies
      near-zero probabilities.
  mgade-figure-4:
    title: Figure 4. Single against dual attention
    text: >-
      Each attention in the single-attention model and in the dual-attention model. Below is each
      model's probability that the sentence asserts an ADE.
  plain-entities:
    title: Entities
    text: >-
      Exact matches of type, start and end, micro-averaged, without the types that the corpus's
      protocol ignores. Unseen is recall on mentions that the training split never annotates.
  plain-sentences:
    title: Sentences
    text: Scores of the positive class, and the Matthews correlation on a scale from -1 to 1.
  plain-types:
    title: F1 by type
    text: Exact matches.
  recipes-ablations-entities:
    title: Ablations of fast, on entities
    text: &ablations >-
      Each run removes one component of fast, so a negative change means that the component improves
      F1. The change is paired, with a 95% interval over seeds and documents.
  recipes-ablations-sentences:
    title: Ablations of fast, on sentences
    text: *ablations
  recipes-peers:
    title: Accuracy and speed, compared with other systems
    text: &benchmark >-
      These results are from the benchmark (make bench), not from this study: one seed and one core,
      with bfloat16 for pharmatag. Flair has the architecture and the vectors of s2; it was not
      trained to convergence, so its F1 may be an underestimate. The F1 of s2 is that of the
      published first seed. spaCy uses its efficiency configuration and, like fast-corpus-only, only
      the corpus. Seeds differ by up to a point of F1.
  recipes-speed:
    title: Accuracy against tagging speed
    text: *benchmark
  recipes-documents:
    title: Accuracy by number of training documents
    text: &documents >-
      These results are from the benchmark (make bench), not from this study. Both systems use only
      the training documents.
  recipes-documents-curve:
    title: Accuracy against training documents
    text: *documents
