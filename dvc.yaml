# The study's DAG, which both DVC and Snakemake read. A stage lists the parameters that it reads, and
# data/code/COMMAND.txt: the hash of the code and the library versions that its command uses.
# `meta` gives Snakemake a stage's target rules, threads, memory and time limit (default 120 minutes).

stages:
  check:
    cmd: pharmatag-stage check
    deps: [params.yaml]
    meta: {targets: [], threads: 1, mem_mb: 300}

  # Links .environment to the installed packages, so that DVC detects edits and upgrades.
  link-environment:
    cmd: pharmatag-stage link-environment
    outs: [{.environment/linked: {cache: false}}]
    meta: {targets: [], threads: 1, mem_mb: 300}

  hash-code:
    cmd: pharmatag-stage hash-code
    deps: [.environment/linked, .environment/pharmatag, .environment/libraries]
    outs: [data/code]
    meta: {targets: [], threads: 1, mem_mb: 300}

  fetch:
    matrix: {experiment: [nlnde, mgade]}
    cmd: pharmatag-stage fetch ${item.experiment}
    params: ["experiments.${item.experiment}.corpora"]
    deps:
      - ${local_data}
      - data/code/fetch.txt
    outs: ["data/${item.experiment}/raw"]
    meta: {targets: [corpora], threads: 1, mem_mb: 500}

  prepare:
    matrix: {experiment: [nlnde, mgade]}
    cmd: pharmatag-stage prepare ${item.experiment}
    params: ["experiments.${item.experiment}.corpora"]
    deps:
      - data/${item.experiment}/raw
      - data/code/prepare.txt
    outs: ["data/${item.experiment}/corpora"]
    meta: {targets: [corpora], threads: 1, mem_mb: 1000}

  prepare-own:
    foreach: ${experiments.own.corpora}
    do:
      cmd: pharmatag-stage prepare-own ${key}
      params: ["experiments.own.corpora.${key}", own_data]
      deps:
        - ${item.path}
        - data/code/prepare-own.txt
      outs: ["data/own/corpora/${key}", "data/own/resources/${key}"]
      meta: {targets: [corpora], threads: 1, mem_mb: 2000}

  vectors:
    foreach: ${vectors}
    do:
      cmd: pharmatag-stage vectors ${key}
      params: ["vectors.${key}"]
      deps:
        - ${local_data}
        - data/code/vectors.txt
      outs: ["data/${item.experiment}/vectors/${key}.safetensors"]
      meta: {targets: [vectors], threads: 1, mem_mb: 4000}

  learn-vectors:
    foreach: ${learned_vectors}
    do:
      cmd: pharmatag-stage learn-vectors ${key}
      params: ["learned_vectors.${key}"]
      deps:
        - ${item.text}
        - data/code/learn-vectors.txt
      outs: ["data/${item.experiment}/vectors/${key}.safetensors"]
      meta: {targets: [vectors], threads: 1, mem_mb: 2000}

  own-vectors-nlnde: &own-vectors
    vars: [{experiment: nlnde}]
    matrix: {corpus: "${experiments.nlnde.corpora}"}
    cmd: pharmatag-stage learn-vectors ${item.corpus} ${experiment}
    params: [own_data.vectors]
    deps:
      - data/${experiment}/corpora/${item.corpus}/train.jsonl
      - data/code/learn-vectors.txt
    outs: ["data/${experiment}/own-vectors/${item.corpus}.safetensors"]
    meta: {targets: [vectors], threads: 1, mem_mb: 2000}

  own-vectors-mgade:
    <<: *own-vectors
    vars: [{experiment: mgade}]
    matrix: {corpus: "${experiments.mgade.corpora}"}

  encoder:
    foreach: ${encoders}
    do:
      cmd: pharmatag-stage encoder ${key}
      params: ["encoders.${key}"]
      deps:
        - data/code/encoder.txt
      outs: ["data/${key}/encoder"]
      meta: {targets: [encoders], threads: 1, mem_mb: 4000}

  wikidata:
    cmd: pharmatag-stage wikidata
    params: [wikidata]
    deps:
      - ${local_data}
      - data/code/wikidata.txt
    outs: [data/nlnde/wikidata.tsv]
    meta: {targets: [gazetteers], threads: 1, mem_mb: 4000}

  scielo:
    cmd: pharmatag-stage scielo
    params: [scielo]
    deps:
      - ${local_data}
      - data/code/scielo.txt
    outs: [data/nlnde/scielo.jsonl]
    meta: {targets: [unlabelled], threads: 1, mem_mb: 1000, minutes: 240}

  overlap:
    cmd: pharmatag-stage overlap
    deps:
      - data/nlnde/corpora
      - data/nlnde/scielo.jsonl
      - data/code/overlap.txt
    outs: [data/nlnde/unlabelled.jsonl, data/nlnde/overlap.tsv]
    meta: {targets: [unlabelled], threads: 1, mem_mb: 1000}

  pos:
    cmd: pharmatag-stage pos
    params: [families.nlnde.model.pos_tagger]
    deps:
      - data/nlnde/unlabelled.jsonl
      - data/code/pos.txt
    outs: [data/nlnde/unlabelled-pos.json]
    meta: {targets: [noisy], threads: 1, mem_mb: 2000}

  gazetteer:
    matrix: {corpus: "${experiments.nlnde.corpora}"}
    cmd: pharmatag-stage gazetteer ${item.corpus}
    params: [gazetteers]
    deps:
      - ${local_data}
      - data/nlnde/corpora/${item.corpus}/train.jsonl
      - data/nlnde/wikidata.tsv
      - data/code/gazetteer.txt
    outs: ["data/nlnde/gazetteers/${item.corpus}.tsv"]
    meta: {targets: [gazetteers], threads: 1, mem_mb: 4000}

  annotate:
    matrix: {corpus: "${experiments.nlnde.corpora}"}
    cmd: pharmatag-stage annotate ${item.corpus}
    params: [gazetteers.case_blind]
    deps:
      - data/nlnde/corpora/${item.corpus}/train.jsonl
      - data/nlnde/gazetteers/${item.corpus}.tsv
      - data/nlnde/unlabelled.jsonl
      - data/code/annotate.txt
    outs: ["data/nlnde/resources/${item.corpus}"]
    meta: {targets: [noisy], threads: 1, mem_mb: 4000}

  # No training depends on a test split.
  train-nlnde: &train
    vars: [{experiment: nlnde}]
    matrix:
      corpus: ${experiments.nlnde.corpora}
      run: ${experiments.nlnde.runs}
      seed: ${seeds}
    cmd: pharmatag-stage train ${experiment} ${item.corpus} ${item.run} ${item.seed}
    params: ["families.${experiment}", "runs.${item.run}"]
    deps:
      - data/code/train.txt
      - data/${experiment}/corpora/${item.corpus}/train.jsonl
      - data/${experiment}/corpora/${item.corpus}/dev.jsonl
      - data/${experiment}/vectors
    outs:
      - models/${item.corpus}/${item.run}/${item.seed}
      - results/curves/${item.corpus}-${item.run}-${item.seed}.csv
    meta: {targets: [train, papers], threads: 1, mem_mb: 2000, minutes: 240}

  train-noisy:
    <<: *train
    matrix:
      corpus: ${experiments.nlnde.corpora}
      run: ${experiments.nlnde.noisy_runs}
      seed: ${seeds}
    deps:
      - data/code/train.txt
      - data/nlnde/corpora/${item.corpus}/train.jsonl
      - data/nlnde/corpora/${item.corpus}/dev.jsonl
      - data/nlnde/vectors
      - data/nlnde/resources/${item.corpus}
      - data/nlnde/unlabelled-pos.json

  train-mgade:
    <<: *train
    vars: [{experiment: mgade}]
    matrix:
      corpus: ${experiments.mgade.corpora}
      run: ${experiments.mgade.runs}
      seed: ${seeds}

  train-recipe-nlnde: &train-recipe
    <<: *train
    matrix:
      corpus: ${experiments.nlnde.corpora}
      run: ${experiments.nlnde.recipes}
      seed: ${seeds}
    params: [families.fast, "runs.${item.run}", "experiments.${experiment}.recipe_vectors"]
    deps:
      - data/code/train.txt
      - data/nlnde/corpora/${item.corpus}/train.jsonl
      - data/nlnde/corpora/${item.corpus}/dev.jsonl
      - data/nlnde/vectors
      - data/nlnde/own-vectors/${item.corpus}.safetensors
      - data/nlnde/resources/${item.corpus}/names.json
    meta: {targets: [train, recipes], threads: 1, mem_mb: 2000, minutes: 240}

  train-recipe-mgade:
    <<: *train-recipe
    vars: [{experiment: mgade}]
    matrix:
      corpus: ${experiments.mgade.corpora}
      run: ${experiments.mgade.recipes}
      seed: ${seeds}
    deps:
      - data/code/train.txt
      - data/mgade/corpora/${item.corpus}/train.jsonl
      - data/mgade/corpora/${item.corpus}/dev.jsonl
      - data/mgade/vectors
      - data/mgade/own-vectors/${item.corpus}.safetensors

  train-encoder-nlnde: &train-encoder
    <<: *train
    matrix:
      corpus: ${experiments.nlnde.corpora}
      run: ${experiments.nlnde.encoder_recipes}
      seed: ${seeds}
    params:
      - families.fast
      - runs.${item.run}
      - experiments.${experiment}.recipe_vectors
      - encoders.${experiment}
    deps:
      - data/code/train.txt
      - data/nlnde/corpora/${item.corpus}/train.jsonl
      - data/nlnde/corpora/${item.corpus}/dev.jsonl
      - data/nlnde/vectors
      - data/nlnde/own-vectors/${item.corpus}.safetensors
      - data/nlnde/resources/${item.corpus}/names.json
      - data/nlnde/encoder
    meta: {targets: [train, recipes], threads: 1, mem_mb: 8000, minutes: 720}

  train-encoder-mgade:
    <<: *train-encoder
    vars: [{experiment: mgade}]
    matrix:
      corpus: ${experiments.mgade.corpora}
      run: ${experiments.mgade.encoder_recipes}
      seed: ${seeds}
    deps:
      - data/code/train.txt
      - data/mgade/corpora/${item.corpus}/train.jsonl
      - data/mgade/corpora/${item.corpus}/dev.jsonl
      - data/mgade/vectors
      - data/mgade/own-vectors/${item.corpus}.safetensors
      - data/mgade/encoder

  # All seeds of a student share the teacher that was trained with the first seed.
  teach:
    matrix:
      corpus: ${experiments.nlnde.corpora}
      run: ${experiments.nlnde.taught_recipes}
    cmd: pharmatag-stage teach ${item.corpus} ${item.run}
    deps:
      - data/nlnde/unlabelled.jsonl
      - models/${item.corpus}/best/${seeds[0]}
      - data/code/teach.txt
    outs: ["data/nlnde/taught/${item.corpus}-${item.run}.jsonl"]
    meta: {targets: [recipes], threads: 1, mem_mb: 4000, minutes: 720}

  train-taught:
    <<: *train-recipe
    matrix:
      corpus: ${experiments.nlnde.corpora}
      run: ${experiments.nlnde.taught_recipes}
      seed: ${seeds}
    deps:
      - data/code/train.txt
      - data/nlnde/corpora/${item.corpus}/train.jsonl
      - data/nlnde/corpora/${item.corpus}/dev.jsonl
      - data/nlnde/vectors
      - data/nlnde/own-vectors/${item.corpus}.safetensors
      - data/nlnde/resources/${item.corpus}/names.json
      - data/nlnde/taught/${item.corpus}-${item.run}.jsonl

  train-own:
    <<: *train
    vars: [{experiment: own}]
    matrix:
      corpus: ${experiments.own.corpora}
      run: ${experiments.own.runs}
      seed: ${seeds}
    params: [families, "runs.${item.run}", runs.best]  # `best` is the only possible teacher.
    deps:
      - data/code/train.txt
      - data/own/corpora/${item.corpus}/train.jsonl
      - data/own/corpora/${item.corpus}/dev.jsonl
      - data/own/resources/${item.corpus}
    meta: {targets: [train], threads: 1, mem_mb: 8000, minutes: 720}

  predict-nlnde: &predict
    vars: [{experiment: nlnde}]
    matrix: {corpus: "${experiments.nlnde.corpora}"}
    cmd: pharmatag-stage predict ${experiment} ${item.corpus}
    params: ["experiments.${experiment}", seeds, scored_splits]
    deps:
      - data/${experiment}/corpora/${item.corpus}
      - models/${item.corpus}
      - data/code/predict.txt
    outs: ["results/predictions/${item.corpus}"]
    meta: {targets: [predict], threads: 1, mem_mb: 4000}

  predict-mgade:
    <<: *predict
    vars: [{experiment: mgade}]
    matrix: {corpus: "${experiments.mgade.corpora}"}

  predict-own:
    <<: *predict
    vars: [{experiment: own}]
    matrix: {corpus: "${experiments.own.corpora}"}

  score-nlnde: &score
    vars: [{experiment: nlnde}]
    matrix: {corpus: "${experiments.nlnde.corpora}"}
    cmd: pharmatag-stage score ${experiment} ${item.corpus}
    params: ["scoring.${experiment}"]
    deps:
      - data/${experiment}/corpora/${item.corpus}
      - results/predictions/${item.corpus}
      - data/code/score.txt
    outs: ["results/scores/${item.corpus}.csv", "results/details/${item.corpus}"]
    metrics: ["results/metrics/${item.corpus}.json"]
    meta: {targets: [scores], threads: 1, mem_mb: 2000}

  score-mgade:
    <<: *score
    vars: [{experiment: mgade}]
    matrix: {corpus: "${experiments.mgade.corpora}"}

  score-own:
    <<: *score
    vars: [{experiment: own}]
    matrix: {corpus: "${experiments.own.corpora}"}

  # Each corpus has its own report, so that one experiment does not depend on the other's sources.
  report-nlnde: &report
    vars: [{experiment: nlnde}]
    matrix: {corpus: "${experiments.nlnde.corpora}"}
    cmd: pharmatag-stage report ${experiment} ${item.corpus}
    params:
      [preset, seeds, experiments, vectors, learned_vectors, encoders, wikidata, scielo, gazetteers,
       figures]
    deps:
      - data/nlnde/corpora/${item.corpus}
      - data/nlnde/gazetteers/${item.corpus}.tsv
      - data/nlnde/resources/${item.corpus}
      - models/${item.corpus}
      - results/details/${item.corpus}
      - results/scores/${item.corpus}.csv
      - workflow/report
      - data/code/report.txt
    outs: ["results/reports/${item.corpus}"]
    meta: {targets: [nlnde], threads: 1, mem_mb: 2000}

  report-mgade: &report-without-gazetteers
    <<: *report
    vars: [{experiment: mgade}]
    matrix: {corpus: "${experiments.mgade.corpora}"}
    deps:
      - models/${item.corpus}
      - results/details/${item.corpus}
      - results/scores/${item.corpus}.csv
      - workflow/report
      - data/code/report.txt
    meta: {targets: [mgade], threads: 1, mem_mb: 2000}

  report-own:
    <<: *report-without-gazetteers
    vars: [{experiment: own}]
    matrix: {corpus: "${experiments.own.corpora}"}
    meta: {targets: [own], threads: 1, mem_mb: 2000}

  report:
    cmd: pharmatag-stage report
    deps:
      - params.yaml  # The report includes the complete file.
      - data/nlnde/corpora
      - data/nlnde/gazetteers
      - data/nlnde/resources
      - models
      - results/details
      - results/scores
      - workflow/report
      - data/code/report.txt
    outs: [results/report, results/scores.csv]
    meta: {targets: [], threads: 1, mem_mb: 2000}

plots:
  - results/curves: {x: epoch, y: dev, y_label: dev F1, title: Learning curves}
