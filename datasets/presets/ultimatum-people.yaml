# The ultimatum game, in which players choose as MobLab's did. The model only shifts that, for another wording or persona.
preset: ultimatum
scenario: {persona: an adult}
environment: {sizes: people, shift: 1.4}
