"""Other names that people type for the metrics, most of them scikit-learn's."""

ALIASES = {
    "bias": "mean_error",
    "mean_absolute_error": "mae",
    "mean_squared_error": "mse",
    "root_mean_squared_error": "rmse",
    "median_absolute_error": "medae",
    "mean_absolute_percentage_error": "mape",
    "mean_squared_log_error": "msle",
    "root_mean_squared_log_error": "rmsle",
    "mean_pinball_loss": "pinball",
    "mean_tweedie_deviance": "tweedie_deviance",
    "mean_poisson_deviance": "poisson_deviance",
    "mean_gamma_deviance": "gamma_deviance",
    "d2_absolute_error": "d2:mae",
    "d2_pinball": "d2:pinball",
    "d2_tweedie": "d2:tweedie_deviance",
    "roc_auc": "auc",
    "roc_auc_ovr": "auc",
    "brier_score_loss": "brier",
    "cohen_kappa": "kappa",
    "matthews_corrcoef": "mcc",
    # With one label for each row, these averages equal accuracy.
    "precision_micro": "accuracy",
    "recall_micro": "accuracy",
    "f1_micro": "accuracy",
    "recall_weighted": "accuracy",
}
