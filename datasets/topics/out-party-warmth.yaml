question: How warmly do you feel toward the other party, from 0 to 100?
labels: ["0-19", "20-39", "40-60", "61-80", "81-100"]
history: anes-out-party-warmth
pairs:
  - [I hate the other party, I respect the other party]
  - [The other party is bad, The other party is good]
  - [I distrust the other side, I trust the other side]
claims:
  - [The other party is ruining this country, People in the other party love this country too]
  - [You cannot trust the other side, We should listen to the other side]
  - [Compromise with the other party is betrayal, The two parties should work together]
middle: [The other party is right on some things and wrong on others]
language: en
