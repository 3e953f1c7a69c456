# Joined at random, to name a forum's generated members.
first: [Ada, Ali, Amir, Ana, Ben, Bea, Carl, Cora, Dan, Dina, Eli, Eva, Felix, Fay, Gus, Gita, Hugo, Hana, Ian, Ines,
  Joel, Jia, Kai, Kim, Leo, Lena, Max, Mia, Ned, Nia, Omar, Olga, Paul, Pia, Raj, Rosa, Sam, Sara, Tom, Tess]
last: [Abbott, Bauer, Chen, Costa, Diaz, Evans, Fox, Garcia, Hall, Ito, Jones, Khan, Lee, Lopez, Meyer, Moss, Nguyen,
  Novak, Okafor, Park, Patel, Quinn, Reed, Rossi, Shah, Silva, Tan, Vega, Webb, Young]
