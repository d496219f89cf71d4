# Each paper's claims, as hypothesis tests that the report computes. docs/report.md gives the rules.
# A check compares `run` with each of `than`, on each of `splits`. Margins are in points.

nlnde:
  - says: S2 beats S1
    where: Section 4.1
    checks:
      - {run: s2, relation: beats, than: [s1], splits: [dev, test], measure: entity}
  - says: Each step gains on dev
    where: Section 4.1
    checks:
      - {run: s2, relation: beats, than: [s1], splits: [dev], measure: entity}
      - {run: s3, relation: beats, than: [s2], splits: [dev], measure: entity}
      - {run: s4, relation: beats, than: [s2], splits: [dev], measure: entity}
      - {run: s5, relation: beats, than: [s3, s4], splits: [dev], measure: entity}
  # The paper's gains on test are -0.5 and 0.1 points, against 2.5 for both steps together.
  - says: On test, S3 and S4 alone gain little
    where: Section 4.1
    checks:
      - {run: s3, relation: under, margin: 1, than: [s2], measure: entity}
      - {run: s4, relation: under, margin: 1, than: [s2], measure: entity}
  - says: On test, S5 beats all
    where: Section 4.1
    checks:
      - {run: s5, relation: beats, than: [s1, s2, s3, s4], measure: entity}
  # Under `attention`, the label and `than` are embeddings, and the score is their mean weight.
  # The run has no embedding dropout, because that regulariser changes these weights.
  - says: Attention favours byte-pair vectors
    where: Section 4.2
    checks:
      - {run: s5-no-additions, relation: beats, label: bytepair, than: [general, domain, characters], measure: attention}
  # The paper's examples of domain-specific words are entities.
  - says: Domain words shift attention to the domain vectors
    where: Section 4.2
    checks:
      - {run: s5-no-additions, relation: beats, label: domain in entities, than: [domain], measure: attention}
  # Uniform attention over four embeddings would give each 25 points.
  - says: Attention ignores characters
    where: Section 4.2
    checks:
      - {run: s5-no-additions, relation: under, margin: 5, label: characters, measure: attention}

# The paper does not say whether it scores spans or words. For words, use `measure: word`.
mgade:
  - says: MGADE beats the three baselines on sentences
    where: Section 4.3.1
    checks:
      - {run: mgade, relation: beats, than: [last, attn, joint-attn], measure: sentence}
  - says: MGADE beats the BiLSTM and the joint baseline on ADE entities
    where: Section 4.3.2
    checks:
      - {run: mgade, relation: beats, than: [bilstm, joint-attn], measure: entity, label: ADE}
  # Two points is the smallest gain on entities that the paper reports as an improvement.
  - says: MGADE ties the BiLSTM-CRF on ADE entities
    where: Section 4.3.2
    checks:
      - {run: mgade, relation: ties, margin: 2, than: [bilstm-crf], measure: entity, label: ADE}
  - says: Either attention alone beats the sentence baselines
    where: Section 4.3.3
    checks:
      - {run: mgade-selfa, relation: beats, than: [last, attn], measure: sentence}
      - {run: mgade-taska, relation: beats, than: [last, attn], measure: sentence}
  - says: Task attention beats self-attention on sentences, and ties it on entities
    where: Section 4.3.3
    checks:
      - {run: mgade-taska, relation: beats, than: [mgade-selfa], measure: sentence}
      - {run: mgade-taska, relation: ties, margin: 2, than: [mgade-selfa], measure: entity, label: ADE}
  - says: Two attentions beat either one
    where: Section 4.3.3
    checks:
      - {run: mgade-duala, relation: beats, than: [mgade-selfa, mgade-taska], measure: sentence}
      - {run: mgade-duala, relation: beats, than: [mgade-selfa, mgade-taska], measure: entity, label: ADE}
  - says: The entity prediction embedding adds to that
    where: Section 4.3.3
    checks:
      - {run: mgade, relation: beats, than: [mgade-duala], measure: sentence}
      - {run: mgade, relation: beats, than: [mgade-duala], measure: entity, label: ADE}
