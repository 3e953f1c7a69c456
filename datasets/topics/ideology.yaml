question: Where do you stand, from liberal to conservative?
labels: [extremely liberal, liberal, slightly liberal, moderate, slightly conservative, conservative, extremely conservative]
history: gss-ideology
pairs:
  - [I am a liberal, I am a conservative]
  - [We should raise taxes, We should cut taxes]
  - [We need more government, We need less government]
claims:
  - [The rich should pay higher taxes, Taxes are far too high]
  - [Government should provide health care for all, Government should stay out of health care]
  - [We should welcome more immigrants, We must secure the border]
  - [We need stricter gun control, Gun rights must be protected]
  - [We must do more for the poor, Welfare spending should be cut]
  - [Women and men deserve equal rights, We must defend traditional family values]
middle: [Both parties have some good ideas, Politicians should compromise more]
language: en
