question: Should marijuana be legal?
labels: [should be legal, should not be legal]
history: gss-marijuana
pairs:
  - [Marijuana should be legal, Marijuana should be illegal]
  - [I support legal marijuana, I oppose legal marijuana]
  - [Marijuana is harmless, Marijuana is dangerous]
claims:
  - [Marijuana should be legal and taxed, Marijuana must stay illegal]
  - [No one should go to jail for marijuana, Drug laws protect our children]
  - [Marijuana is safer than alcohol, Marijuana leads to harder drugs]
language: en
