"""Ways to make many training views of few labelled frames."""
