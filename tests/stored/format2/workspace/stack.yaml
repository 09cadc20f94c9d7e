title: VOT2015 challenge
dataset: http://data.votchallenge.net/vot2015/dataset/description.json
url: http://www.votchallenge.net/vot2015/
experiments:
  baseline:
    type: vot_integration.adapter.SupervisedExperiment
    repetitions: 15
    skip_initialize: 5
    analyses:
    - type: supervised_average_ar
      sensitivity: 30
    - type: supervised_eao_score
      low: 108
      high: 371
    - type: supervised_eao_curve
