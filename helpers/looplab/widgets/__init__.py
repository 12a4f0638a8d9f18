"""Controls for the notebooks: questions, the stepper, exam practice and the playground."""
