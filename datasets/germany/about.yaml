germany-immigration:
  question: Do immigrants make Germany a worse or a better place to live? (imwbcnt)
  country: Germany
  credit: &ess Adapted from the European Social Survey, rounds 1-8, edition 1.0, ESS ERIC, which bears no responsibility for this use. Under CC BY-NC-SA 4.0, so not for commercial use.
  cautions: &germany Groups are self-placed from left to right, and waves are separate samples of people aged 15 and over. Answers from 0 to 10 are in five bins. Fieldwork often ran into the next year.
  pairs:
    - [Immigrants make Germany a worse place to live, Immigrants make Germany a better place to live]
    - [Immigration is bad for Germany, Immigration is good for Germany]
    - [We are worse off with immigrants, We are better off with immigrants]
germany-immigration-culture:
  question: Do immigrants undermine or enrich Germany's cultural life? (imueclt)
  country: Germany
  credit: *ess
  cautions: *germany
  pairs:
    - [Immigrants undermine our cultural life, Immigrants enrich our cultural life]
    - [Immigration is bad for our culture, Immigration is good for our culture]
    - [Other cultures make Germany poorer, Other cultures make Germany richer]
germany-trust-parliament:
  question: Trust in Germany's parliament (trstprl)
  country: Germany
  credit: *ess
  cautions: *germany
  pairs:
    - [I do not trust the Bundestag, I trust the Bundestag]
    - [Parliament cannot be relied on, Parliament can be relied on]
    - [Our members of parliament are dishonest, Our members of parliament are honest]
