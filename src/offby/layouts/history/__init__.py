"""The history that scales MASE and RMSSE."""
