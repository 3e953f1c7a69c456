question: Should a police permit be required before buying a gun?
labels: [favor, oppose]
history: gss-guns
pairs:
  - [I support gun control, I oppose gun control]
  - [We need more gun laws, We need fewer gun laws]
  - [Buying a gun should be harder, Buying a gun should be easier]
claims:
  - [Every gun buyer should need a permit, No one should need a permit to own a gun]
  - [Gun laws save lives, Gun laws only punish honest citizens]
  - [There are too many guns on our streets, People have a right to defend themselves]
language: en
