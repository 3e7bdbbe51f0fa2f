// A second size for each workload that has a target, so that tuning for one shape shows.
export default ({ matmul, mlpTrain, cnnTrain }) => ({
  matmul: matmul(512, 2048, 768),
  matmul_odd: matmul(1021, 389, 907),
  mlp_train: mlpTrain({ batch: 96, features: 600, hidden: 384 }),
  cnn_train: cnnTrain({ batch: 48, side: 32, channels: [3, 12, 24] }),
});
