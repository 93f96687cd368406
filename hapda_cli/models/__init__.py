"""Loading, running and training models. `hub`, `passes`, `trained` and `recipes` import no torch."""
