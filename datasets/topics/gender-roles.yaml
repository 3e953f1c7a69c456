question: Is it better if the man achieves and the woman keeps the home?
labels: [strongly agree, agree, disagree, strongly disagree]
history: gss-gender-roles
pairs:
  - [Women should stay at home, Women should have careers]
  - [I believe in traditional roles, I believe in equal roles]
  - [I oppose feminism, I support feminism]
claims:
  - [Children need their mother at home, Mothers can have careers too]
  - [A man should provide for his family, Husbands and wives should share the housework]
  - [Traditional families are the happiest, Women can do any job that men can]
language: en
