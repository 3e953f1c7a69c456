question: Do you approve of the president's handling of the pandemic?
labels: [disapprove, approve]
history: covid-approval
pairs:
  - [Trump is doing a bad job, Trump is doing a good job]
  - [I oppose President Trump, I support President Trump]
  - [Trump is wrong about the virus, Trump is right about the virus]
claims:
  - [Trump has failed to contain the virus, Trump is handling the virus well]
  - [The president ignores the scientists, The president is right to reopen the economy]
  - [The White House acted far too late, The White House acted quickly]
language: en
