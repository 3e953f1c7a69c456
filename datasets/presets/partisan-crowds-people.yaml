# Crowds that revise as people did in Becker, Brackbill and Centola (2017). The model only shifts that, for a wording.
preset: partisan-crowds
environment: {sizes: people, shift: 1.4, staying: 0.32, surprise: 0.46, deference: 0.57, insight: 0.02, wild_guesses: 0.5}
