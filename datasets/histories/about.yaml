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
