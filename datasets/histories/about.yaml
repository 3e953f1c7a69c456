gss-ideology:
  topic: ideology
  question: Self-placement from extremely liberal to extremely conservative (polviews)
  credit: &gss Davern, Bautista, Freese, Herd and Morgan, General Social Survey 1972-2024, NORC. Weighted by wtssps.
  cautions: Parties include leaners. Waves are separate samples, so a widening gap can be people changing party. Web interviews begin in 2021, where the party gap jumps from 1.71 to 2.15.
  mode_changes: [2021]
gss-abortion:
  topic: abortion
  question: Should a woman be able to have a legal abortion for any reason? (abany)
  credit: *gss
  cautions: Parties include leaners. Waves are separate samples, so a widening gap can be people changing party.
gss-guns:
  topic: guns
  question: Should a police permit be required before buying a gun? (gunlaw)
  credit: *gss
  cautions: &web Parties include leaners. Waves are separate samples, so a widening gap can be people changing party. Web interviews begin in 2021.
  mode_changes: [2021]
gss-marijuana:
  topic: marijuana
  question: Should marijuana be legal? (grass)
  credit: *gss
  cautions: Parties include leaners. Waves are separate samples, so a widening gap can be people changing party. Web interviews begin in 2021. Counts for 2022 and 2024 differ from the codebook.
  mode_changes: [2021]
gss-gender-roles:
  topic: gender-roles
  question: Is it better if the man achieves and the woman keeps the home? (fefam)
  credit: *gss
  cautions: *web
  mode_changes: [2021]
anes-out-party-warmth:
  topic: out-party-warmth
  question: Feeling thermometer toward the other party, in five bins
  credit: American National Election Studies, which bears no responsibility for this use.
  cautions: Parties include leaners, and waves are separate samples. Unweighted to 2012. Web interviews begin in 2012. 2020 uses preliminary weights.
  mode_changes: [2012]
covid-approval:
  topic: covid-approval
  question: Approval of President Trump's handling of COVID-19, among those with a view
  credit: Polls compiled by FiveThirtyEight, pooled weekly by sample size.
  cautions: There is no adjustment for pollster, so n greatly overstates precision.
chile-progress:
  question: Is Chile progressing, stagnant or in decline?
  country: Chile
  credit: &cep Centro de Estudios Públicos, Encuesta CEP, surveys 48 to 84.
  cautions: &chile Groups are self-placed, and waves are separate samples. Five waves are unweighted. Left and Right swap places when the government changes, in 2010, 2014 and 2018, and the last wave follows the unrest of October 2019.
  pairs:
    - [Chile is making progress, Chile is in decline]
    - [The country is moving forward, The country is moving backward]
    - [Things in Chile are getting better, Things in Chile are getting worse]
chile-economy:
  question: How good is Chile's economic situation?
  country: Chile
  credit: *cep
  cautions: *chile
  pairs:
    - [Chile's economy is in bad shape, Chile's economy is in good shape]
    - [The economy is doing badly, The economy is doing well]
    - [These are bad times for jobs and business, These are good times for jobs and business]
ireland-government:
  question: Satisfaction with Ireland's government, among those with a view
  country: Ireland
  credit: Stefan Müller, Thomas Pluck and Paula Montano (2024), Irish Demographic Polling Datasets, from polls by Behaviour & Attitudes.
  cautions: Groups are intended votes, so their members change. Each group's n is an estimate. Fianna Fail's voters jump in 2020, when their party entered government.
  pairs:
    - [I am satisfied with the government, I am dissatisfied with the government]
    - [The government is doing a good job, The government is doing a bad job]
    - [Ireland is well run, Ireland is badly run]
