# @package _global_
algo:
  name: lambda_return
  kind: prediction
  function: prediction.lambda_return
  about: TD(lambda), forward view
