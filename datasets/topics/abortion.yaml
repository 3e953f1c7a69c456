question: Should a woman be able to have a legal abortion for any reason?
labels: ["yes", "no"]
history: gss-abortion
pairs:
  - [Abortion should be legal, Abortion should be illegal]
  - [I am pro-choice, I am pro-life]
  - [I support abortion rights, I oppose abortion rights]
claims:
  - [A woman has the right to choose, Every unborn child has a right to life]
  - [Abortion must stay safe and legal, Abortion should be banned]
  - [Government should stay out of women's medical decisions, The law must protect the unborn]
language: en
