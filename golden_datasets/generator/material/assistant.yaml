# A personal assistant over many days. script.py explains the notation.
characters: [28500, 44000]
first_day: 2026-03-02 08:00:00
cast:
  me: "[[Nadia|Tomas|Priya|Owen|Ines|Kofi|Hanna|Marco|Yuki|Dara]]"
  partner: "[[Sam|Alex|Robin|Jules|Charlie|Noor]]"
  boss: "[[Helen|Victor|Amara|Duncan|Sofia]]"
values:
  day: "[[Monday|Tuesday|Wednesday|Thursday|Friday|Saturday]]"
  hour: "[[8:30|9:15|10:00|11:45|13:30|14:20|16:00|17:30]]"
  friend: "[[Leo|Maya|Ravi|Tess|Jonas|Bea|Idris|Cleo]]"
system: You are <me>'s personal assistant. You help with plans, errands and everyday questions, and you remember what you have been told. Be warm and brief.
opening: |
  U: Hi! I'm going to try keeping everything in this one thread, because my notes are spread over five apps and I never find anything.
  A: That works for me, <me>. Tell me things as they come up, ask whatever you like, and I'll keep track.
scenes:
  - script: |
      U: [[I've got|The fridge is down to|All I can find in the kitchen is]] <have>. [[Any ideas for dinner?|What can I make without going to the shop?|<partner> is home in an hour, what do I cook?]]
      A: [[I'd make|That sounds like|You could do]] <dish>. <how>. [[Allow|It takes]] about <minutes> minutes[[ from start to finish|, washing up aside|]].
      U: [[Last time I tried that|Good idea, but last time|I made that once and]] <fault>. [[What went wrong?|How do I avoid that?|Any trick?]]
      A: <cure>. [[Let me know how it turns out.|That one change usually does it.|It's a very common problem.|]]
    table: |
      have ; dish ; how ; minutes ; fault ; cure
      eggs, half an onion and a few potatoes ; a Spanish omelette ; Soften thin slices of potato and onion in plenty of oil, stir them into the beaten eggs and cook it all slowly in a small pan ; 35 ; it fell apart when I turned it ; Wait until the edges are firm and only the middle wobbles, then turn it onto a plate that is wider than the pan
      yesterday's rice, frozen peas and two eggs ; fried rice ; Scramble the eggs first and set them aside, fry the rice hard, then add the peas and a splash of soy sauce at the end ; 15 ; it came out as one sticky lump ; The rice has to be cold and dry, and the pan hotter than feels sensible. Break up the clumps with your fingers before it goes in
      red lentils, a tin of tomatoes and some ginger ; a simple dal ; Simmer the lentils with turmeric until they collapse, then stir in the tomatoes and ginger fried with cumin ; 30 ; it tasted of nothing ; Lentils need more salt than you expect, and something sour at the end. Squeeze in half a lemon once it's off the heat
      spaghetti, a lemon and a heel of parmesan ; lemon pasta ; Melt butter with the zest, toss the pasta in it with a ladle of its water, and finish with juice and cheese ; 20 ; the cheese turned stringy ; The pan was too hot. Take it off the hob for a minute, and add the cheese finely grated, a little at a time
      a cauliflower and a tin of chickpeas ; a tray bake ; Toss both with oil and smoked paprika, roast at 220 degrees, and serve with yoghurt and garlic ; 40 ; everything steamed and went soggy ; Dry the chickpeas on a towel and use two trays. If the pieces touch, they stew and never brown
      mushrooms, risotto rice and a stock cube ; risotto ; Brown the mushrooms on their own, toast the rice in the same pan, and add hot stock a ladle at a time ; 35 ; it set like cement ; Stop while it still looks too wet. It thickens a lot in the two minutes between the pan and the table
      leeks, potatoes and a bit of cream ; soup ; Sweat the leeks in butter without letting them colour, add diced potato and stock, and simmer until soft ; 30 ; it went gluey ; That comes from blending potato for too long. Use a masher, or give it just a few short pulses
  - script: |
      U: [[Something's wrong with|I'm worried about|Can you diagnose a plant? It's]] the <plant>. <symptom>.
      A: [[That is usually|Most often that means|My first guess is]] <cause>. <advice>.
      U: [[That fits|Ah, that would explain it|Guilty]], <confession>. [[Will it recover?|Is it too late?|How long until I see a difference?]]
      A: [[Don't give up on it.|Plants are tougher than they look.|Be patient with it.]] <outlook>.
    table: |
      plant ; symptom ; cause ; advice ; confession ; outlook
      monstera ; The lower leaves are turning yellow one after another ; too much water ; Let the top few centimetres of soil dry out, and check that the pot drains ; <partner> and I have both been watering it ; The yellow leaves won't turn green again, but new ones should come in healthy within a month
      basil ; It's gone tall and floppy with hardly any leaves ; too little light ; Move it to your brightest sill and pinch each stem back to just above a pair of leaves ; it lives behind the toaster ; Each cut stem will branch in two, so it should look bushy in about three weeks
      fern ; The tips are brown and it drops bits all over the floor ; dry air ; Keep it away from heat and stand the pot on a tray of wet pebbles ; it's right above the radiator ; Cut the worst fronds off at the base, and fresh ones will uncurl from the middle
      lemon tree ; The leaves are sticky and there are small brown bumps on the stems ; scale insects ; Rub them off with a cotton bud dipped in soapy water, and repeat every week ; I saw the bumps ages ago and ignored them ; Expect four or five rounds before they're gone, and keep it apart from your other plants meanwhile
      orchid ; All the flowers dropped off within two days ; a sudden draught ; Find it a spot with a steady temperature and trim the spike above a node ; I moved it next to the front door ; As long as the roots are firm it will flower again, though it may take half a year
      tomato seedlings ; They've gone purple underneath and stopped growing ; cold nights ; Bring them in from the window after dark until the weather turns ; I've been leaving the window open ; The colour fades after a week or so of warmth, and they catch up quickly
  - script: |
      U: [[Help me write|Could you draft|I need to send]] a message to <who>. <situation>.
      A: [[How about this:|Here's a first go:|Try this:]] "<draft>."
      U: [[Nearly. Also say|Good. I should add|I like it, but mention]] that <extra>[[.|, if it fits.]]
      A: [[Then end with:|Add one line:|Put this last:]] "<line>." [[That keeps it friendly.|I wouldn't make it any longer.|Then it's ready to send.]]
    table: |
      who ; situation ; draft ; extra ; line
      the letting agent ; The bathroom fan has been dead for a month and mould is starting ; I reported the broken extractor fan four weeks ago, and mould has now appeared on the ceiling. Please confirm a repair date by Friday ; I have photos ; I have attached dated photographs, and can let an electrician in on any weekday morning
      <boss> ; I can't finish the quarterly figures by tomorrow ; The figures need one more day, as two regions sent their numbers late. I would rather get them right than send a version that changes ; the summary page is done ; The summary page is ready now if you need something for the meeting
      the people upstairs ; Their washing machine runs at midnight and shakes my bedroom ; You may not realise it, but your washing machine carries straight through to our bedroom. It would be a great help if you could run it before ten ; they should tell us if we're noisy too ; And do say if you ever hear us, we'd much rather know
      my old tutor ; I need a reference and we haven't spoken in six years ; I took your statistics seminar and still use it most days. I would be very grateful for a short reference ; it's due at the end of the month ; The deadline is the 30th, and I can send a page of notes to make it quick
      <friend> ; I have to back out of the camping weekend ; I'm really sorry, I have to drop out of camping. Work has swallowed that weekend and I'd be no fun anyway ; they can borrow the tent ; The tent and stove are still yours if you want them
      the gym ; They charged me after I cancelled ; I cancelled in writing last month and was charged again this week. Please refund the payment and confirm that the membership is closed ; I'll go to the bank otherwise ; If I don't hear within seven days, I will ask my bank to reverse it
  - script: |
      U: [[Please put down|Add|Don't let me forget:]] <event> [[on|this]] <day> at <hour>.
      C: add_event {"title": "<event>", "day": "<day>", "time": "<hour>"}
      T: {"status": "created", "event_id": "ev_<#5>", "title": "<event>", "starts": "<day> <hour>", "reminder_minutes": [[15|30|60]]}
      A: [[Done|It's in the calendar|Added]], <day> at <hour>. <tip>.
    table: |
      event ; tip
      the boiler service ; They'll need to reach the cupboard, so it's worth clearing it the night before
      an eye test ; Take your current glasses, and don't plan to drive straight after if they use drops
      lunch with <friend> ; I've left the hour after it free, since those tend to run on
      the bike repair ; Mention any noises when you drop it off, as they rarely show up on the stand
      a haircut ; If you have a photo of a cut you liked, it saves a lot of explaining
      the one-to-one with <boss> ; Jot down two things that went well beforehand, or it will all be about problems
      the parcel pickup ; They usually ask for the card and something with your address on it
      giving blood ; Eat properly beforehand and drink more water than usual
  - script: |
      U: <problem>. [[Can I fix that myself?|Is that a job for a professional?|Please tell me that's an easy one.]]
      A: [[You can do that one.|It's a small job.|Try it yourself first.]] <steps>. [[You'll need|All it takes is|Have ready]] <tools>.
      U: [[OK, did it.|Right, done.|Just tried.]] <result>.
      A: <after>.
    table: |
      problem ; steps ; tools ; result ; after
      The bedroom radiator is cold at the top and warm at the bottom ; Turn the heating off, open the bleed valve a quarter turn, and close it when water comes out ; a radiator key and an old towel ; It hissed for ages and now it's hot all over ; That was a lot of air. Check the boiler's pressure gauge, as it may have dropped below one bar
      The kitchen sink takes ten minutes to drain ; Put a bucket under the trap, unscrew both nuts by hand, and rinse it out in another basin ; a bucket and rubber gloves ; Disgusting, and there was a teaspoon in there ; That would do it. Run the tap for a minute and feel round the joints for drips
      The wardrobe door keeps swinging open ; Turn the front screw on the top hinge half a turn at a time until the door hangs level ; a cross-head screwdriver ; Better, but the screw just spins ; The hole is worn. Push in two matchsticks with wood glue, let it dry, and the screw will bite again
      The washing machine smells like a pond ; Clean the filter behind the bottom flap, wipe inside the door seal, and run an empty hot wash ; a shallow tray and some soda crystals ; I found three coins and a hair clip ; Leave the door ajar between washes from now on and the smell shouldn't return
      The shower has slowed to a dribble ; Unscrew the head, soak it for an hour, and scrub the nozzles ; white vinegar and an old toothbrush ; It's like having a new shower ; Hard water will fur it up again, so repeat that every few months
      A floorboard in the hall squeaks loudly enough to wake the street ; Find the joist from the line of old nails and put a short screw in beside one, well clear of any pipes ; a drill and two screws ; Silent, except now I can hear the next one ; That's the way with old floors. Do the ones you step on at night and make peace with the rest
  - script: |
      U: [[Random question|Settle an argument between me and <partner>|This has been bugging me all day]]: <question>?
      A: <answer>.
      U: [[Huh.|I never knew that.|Interesting.]] <follow>?
      A: <more>.
    table: |
      question ; answer ; follow ; more
      why does bread go stale faster in the fridge ; Staling is mostly starch settling back into crystals, and that goes fastest just above freezing. The fridge holds off mould but speeds that up ; So is the freezer worse still ; No, freezing all but stops it. Slice the loaf first and toast it straight from frozen
      why are there two tides a day and not one ; The moon pulls the near ocean more than it pulls the earth, and the earth more than the far ocean, so there's a bulge on each side ; Why do they come later each day ; The moon moves along its orbit while we turn, so it takes about fifty minutes more to face it again
      why does my voice sound so odd in recordings ; When you speak you also hear yourself through your skull, which carries the low notes well. A microphone only gets what travels through the air ; So the recording is what everyone else hears ; Pretty much, yes. They're used to it, and it only sounds strange to you
      why do onions make you cry ; Cutting breaks the cells and lets an enzyme make a sulphur compound, which drifts up and irritates your eyes ; Does anything really help ; A sharp knife and a chilled onion both do. Holding a spoon in your mouth does not
      what's the difference between baking soda and baking powder ; Soda needs something acidic in the recipe to make it fizz. Powder is soda with the acid already mixed in ; Can I swap one for the other ; In one direction. Use about three times as much powder in place of soda, and expect a slightly different taste
      why do we have leap years ; A trip round the sun takes nearly a quarter of a day more than 365 days, so without them the seasons would slide through the calendar ; Is it always every four years ; Almost. Century years are skipped unless they divide by 400, so 2000 was one and 2100 won't be
      how do noise-cancelling headphones work ; Microphones pick up the sound outside, and the speakers play its mirror image so that the two cancel ; Then why can I still hear people talking ; It works best on low, steady sounds like engines. Speech is higher and changes too quickly to match
  - script: |
      U: [[Training update|Quick fitness check-in|Exercise report]]: <did>. <trouble>.
      A: [[Well done for getting out.|Good, that counts.|That's solid progress.]] <advice>. <next>.
    table: |
      did ; trouble ; advice ; next
      I ran <4-8> km this morning ; My shins ached for the last stretch ; Sore shins usually mean the distance went up too quickly ; Take two days off, keep the next run short and on grass, and get it looked at if it hurts when you walk
      I swam <16-30> lengths at lunch ; I have to stop every other length to get my breath ; You're probably holding your breath with your face in the water ; Breathe out steadily the whole time, so that you only need to breathe in when you turn
      I cycled to work <2-4> times this week ; My hands go numb before I'm halfway ; Too much of your weight is on the bars ; Check that the saddle isn't tipped forward, and keep your elbows a little bent
      I went to my first yoga class in years ; I couldn't get anywhere near my toes ; Bend your knees as much as you need to, because a long back matters more than straight legs ; Five minutes most days will do more than one class a week
      I managed <8-15> press-ups in a row ; I've been stuck at that number for weeks ; Going to your limit every time slows things down ; Do four sets of half your best, every other day, and test again in a fortnight
      I walked <11-16> thousand steps yesterday ; I have a blister the size of a coin ; Leave it unbroken if you can and cover it with a padded plaster ; Wool socks rub far less than cotton on a long day
  - script: |
      U: [[I'm trying to decide|I keep going back and forth on|<partner> and I can't agree on]] whether to <choice>. <context>.
      A: <weigh>. [[What matters most to you here?|Which way are you leaning?|What's holding you back?]]
      U: [[Honestly,|I suppose|If I'm truthful,]] <feeling>.
      A: <verdict>.
    table: |
      choice ; context ; weigh ; feeling ; verdict
      replace my laptop or just get a new battery ; It's five years old and lasts forty minutes ; A battery costs about a tenth as much, and is worth it if the machine is otherwise quick enough ; it does everything I need when it's plugged in ; Then get the battery, and look again in two years
      sell the car ; We used it nine times since Christmas ; Add up insurance, tax and repairs, then divide by those trips. Hiring is often cheaper at that rate ; I like knowing it's there ; That's worth something. Leave it parked for a month as a trial and see how often you really miss it
      apply for the team lead job ; <boss> has hinted that I should ; It would mean more meetings and less of the work you do now, along with more say in what gets done ; I'm scared of being bad at it ; That's a different thing from not wanting it. Ask someone who does the job what last week looked like
      paint the living room dark green ; It faces north and is already gloomy ; Dim rooms often look better in a deep colour than in white, which just goes grey ; I'm worried we'll hate it after a week ; Paint a big piece of card and move it round the room for a few days before you buy a full tin
      switch to a fixed energy tariff ; The offer is slightly above what we pay now ; You'd be paying a small premium to know your bills for a year ; a big winter bill would really hurt ; Then the certainty is probably worth it. Just check the exit fee first
      host the family at Easter ; That's eleven people and we own six chairs ; It saves you the travelling, but costs you the two days before and the one after ; I want to, I just dread the cooking ; Host, then, and give everyone a dish to bring. Chairs can be borrowed
  - script: |
      U: [[Ugh.|What a day.|I need to vent for a second.]] <moan>.
      A: <sympathy>. <suggestion>.
      U: [[Yeah, you're right.|Fair enough.|OK, that helps.]] <resolve>.
      A: <close>.
    table: |
      moan ; sympathy ; suggestion ; resolve ; close
      I had six meetings and did none of my actual work ; That's draining, and it leaves nothing to show for it ; Try blocking out two mornings a week before anyone else books them ; I'll block tomorrow and see if anyone complains ; Give the block a real name. People book over "busy" far more readily than over a project
      I woke at three again and lay there until five ; That makes the whole next day harder ; If you're awake for more than twenty minutes, get up and read somewhere dim until you feel sleepy ; I'll leave the phone in the kitchen too ; Good plan. If it goes on for more than a few weeks, it's worth telling your doctor
      I snapped at <partner> over the dishwasher, of all things ; It's rarely about the dishwasher ; A plain apology, with no "but" on the end, tends to go a long way ; I'll say sorry and make the tea ; That sounds right. The rota can wait for a day when you're both rested
      My train was cancelled and I stood in the rain for fifty minutes ; That's a miserable start ; A delay that long often qualifies for a refund, so keep the ticket ; I'll claim it tonight out of pure spite ; Spite is a fine motive for paperwork. Note the time you arrived, as the form will ask
      I sent a draft to the whole department by mistake ; That feeling is horrible, but most of them won't even open it ; One short line saying that the final version is coming is all it needs ; I'll send that and stop rereading it ; Good. By next week you'll be the only one who remembers
      My inbox has hit nine hundred unread ; At that size it's more of an archive than a list ; Move everything older than two weeks into a folder, since anything urgent will come back ; I'll do it now before I lose my nerve ; Nothing is deleted, so there's no risk. Then unsubscribe from five things while you're there
  - script: |
      U: [[I need a present for|Gift help, please. It's for|I have no idea what to get for]] <who>, who <likes>. [[Around|No more than|I can spend about]] [[20|25|30|40|50]] pounds.
      A: [[I'd go for|My pick would be|Consider]] <gift>, because <why>. [[Failing that,|As a backup,|If that doesn't appeal,]] <other>.
    table: |
      who ; likes ; gift ; why ; other
      my uncle ; says he wants nothing and spends all day in his shed ; a good rechargeable work lamp ; it's the sort of thing he'd use daily and never buy ; a proper flask rarely goes unused
      a colleague ; is leaving to travel for a year ; a set of packing cubes ; anything bigger would just go into storage ; a card with everyone's favourite place in it costs nothing
      my niece ; is seven and obsessed with beetles ; a pocket microscope ; it turns any walk into an expedition ; a bug hotel that you build together makes a good afternoon
      <friend> ; has just had a baby ; a voucher for frozen home-style meals ; everyone else will bring tiny clothes ; an insulated mug means one hot drink a day
      my grandmother ; does the crossword every morning but is struggling with small print ; a magnifier with a built-in light ; it lets her keep her own newspaper ; large-print puzzle books are easy to find
  - script: |
      U: [[I've just finished|Last night I finished|I finally got to the end of]] <book> and <opinion>. [[What next?|What should I read now?|Got anything similar?]]
      A: [[Try|You might like|I'd go on to]] <next>. <why>.
      U: [[Sounds good.|I'll see if the library has it.|Adding it to the pile.]] <ask>?
      A: <reply>.
    table: |
      book ; opinion ; next ; why ; ask ; reply
      Rebecca ; loved how uneasy it made me ; We Have Always Lived in the Castle ; It has another house full of secrets and a narrator you can't quite trust ; Is it long ; Not at all, you could read it over a weekend
      The Martian ; enjoyed all the problem solving ; Endurance, by Alfred Lansing ; It's the true story of Shackleton's crew improvising their way out of the ice ; Is it very grim ; It's cold and hungry, but surprisingly cheerful, and they keep their spirits up
      Pride and Prejudice ; was surprised how funny it is ; Cold Comfort Farm ; A sensible young woman moves in with her gloomy relatives and tidies up their lives ; Is the language hard going ; No, it's from the 1930s and very brisk. The odd dialect words are invented, as a joke
      The Remains of the Day ; can't stop thinking about it ; Stoner, by John Williams ; It's another quiet life, told so plainly that it creeps up on you ; Will it make me cry on the train ; Quite possibly. Save the last chapter for home
      The Hobbit ; wanted more of that cosy sort of adventure ; A Wizard of Earthsea ; It has the same storyteller's voice, with boats where Tolkien has mountains ; Do I have to commit to a whole series ; No, the first one stands on its own
  - script: |
      U: <problem>. [[What do I do?|Any idea why?|Help?]]
      A: <fix>. [[If that doesn't do it,|Failing that,|If nothing changes,]] <fallback>.
      U: [[The first thing worked.|That did it.|Sorted, thanks.]] <remark>.
      A: <close>.
    table: |
      problem ; fix ; fallback ; remark ; close
      My phone only charges if I hold the cable at an angle ; Switch it off and gently scrape the port with a wooden toothpick, as it's probably packed with lint ; try another cable before paying for a repair ; I pulled out a whole jumper's worth of fluff ; Pockets do that. It'll want doing again in a year or so
      Video calls keep freezing in the back room ; Move the router up high and out from behind the television ; a long network cable is the cheapest cure ; It was on the floor behind the fish tank ; Water blocks the signal remarkably well, so that was about the worst place for it
      The printer says it's offline while sitting there switched on ; Check that it's on the same network as the laptop, then remove it and add it again ; restart the router and the printer in that order ; It had joined the guest network somehow ; Make it forget that one, or it will wander back after the next power cut
      My spreadsheet adds up a column of numbers to zero ; They're probably stored as text, so select the column and convert it to numbers ; look for stray spaces from the bank's export ; I'd been doubting my sanity for an hour ; A quick tell for next time is that text sits on the left of the cell and numbers on the right
      My phone says the storage is full again ; Look at the messaging apps first, since they keep every video anyone has sent ; clear out downloaded podcasts and maps ; Eleven gigabytes, all from the family chat ; Turn off automatic downloads for that group and it won't build up again
  - script: |
      U: [[Spanish practice.|Time for my five minutes of Spanish.|One for my Spanish class.]] How do I say "<english>"?
      A: "<spanish>." <note>.
    table: |
      english ; spanish ; note
      I'm hungry ; Tengo hambre ; You have hunger in Spanish, and the same goes for thirst, cold and fear
      I like these shoes ; Me gustan estos zapatos ; The shoes are the subject, so the verb is plural. Think of it as "they please me"
      the bill, please ; La cuenta, por favor ; You'll usually have to ask, as bringing it unprompted would seem like hurrying you
      I've lived here for three years ; Llevo tres años viviendo aquí ; Llevar with a length of time is the natural way to say that something is still going on
      I'm bored ; Estoy aburrido ; Change the ending to -a for a woman, and keep estoy. With soy you'd be saying that you're boring
      I've just arrived ; Acabo de llegar ; Acabar de works with any infinitive for something you did a moment ago
  - script: |
      U: [[The weekend's free for once.|We've nothing on this Sunday.|I've got a day off coming.]] <wish>. [[Ideas?|What would you do?|Suggestions?]]
      A: <idea>. <detail>.
    table: |
      wish ; idea ; detail
      It's going to pour and I don't want to spend it on the sofa ; Pick one room of a museum and skip the rest, then have a long lunch nearby ; An hour with a few things stays with you better than four hours with everything
      I'd like to get out of town without driving ; Take the train two or three stops out and walk back along the river or the canal ; You can't get lost, and every station on the way is an escape route
      We're skint until payday ; Do a cupboard cook-off, where each of you makes one course from what's already in the house ; Follow it with a film that the other one has been refusing to watch
      I want to feel I've achieved something by the evening ; Choose the one cupboard that annoys you most and empty it completely ; Take the charity bag out the same day, or it will live in the hall until autumn
      I haven't seen anyone outside work for weeks ; Tell five people you'll be in the park with a flask from two o'clock ; An open invitation needs no organising, and two of them will turn up
  - script: |
      U: [[I've just got|Oh no, I've got|Emergency: there's]] <stain> on <thing>. [[Is it ruined?|Quick, what do I do?|Can it be saved?]]
      A: <method>. [[Whatever you do, don't|Just don't|The one thing to avoid is the urge to]] <mistake>.
    table: |
      stain ; thing ; method ; mistake
      red wine ; the cream rug ; Blot up all you can, then keep adding a little cold water and blotting again, working from the edge inwards ; rub it, which pushes it into the fibres
      bike oil ; my good trousers ; Work washing-up liquid into the dry fabric, leave it for a quarter of an hour, and wash as warm as the label allows ; tumble dry them until you're sure it has gone
      candle wax ; the tablecloth ; Let it harden and crack off what you can, then iron it on low between two sheets of kitchen paper ; wipe it while it's still soft
      turmeric ; a white shirt ; Rinse it from the back in cold water, wash it, and hang it in direct sun, which fades the yellow very well ; panic if it turns red with soap, as that rinses out
      ballpoint ink ; my coat pocket ; Put a cloth behind it and dab with hand sanitiser, moving to a clean patch each time ; soak the whole area, or the ink will spread
  - script: |
      U: [[Can you explain something without the jargon?|I nodded along when someone said this and had no idea.|Money question, and be gentle.]] <question>?
      A: <answer>.
      U: [[OK, that's clearer.|Right, I think I follow.|That makes more sense than the leaflet did.]] <follow>?
      A: <more>.
    table: |
      question ; answer ; follow ; more
      What is an index fund ; It's a fund that buys a little of every company on a list, so you get the market's overall result and don't pay anyone to pick winners. That keeps the fees low ; Can I still lose money in one ; Yes, it falls whenever the market does, sometimes by a lot. It suits money that you can leave alone for many years
      What does the excess on my insurance mean ; It's the part of any claim that you pay yourself. With an excess of two hundred pounds and damage of five hundred, the insurer pays three hundred ; Should I raise it to get a cheaper premium ; Only to a sum that you could find tomorrow without borrowing. Otherwise the saving isn't worth the worry
      How big should an emergency fund be ; The usual advice is three to six months of essential spending, meaning rent, food and bills. Keep it somewhere dull that you can reach within a day ; That sounds impossible, so where do I start ; With one month's rent. Move a fixed amount on payday, before you have a chance to see it as spendable
      Why does my card balance hardly move when I pay the minimum ; Most of the minimum goes on that month's interest, and it shrinks as the balance does, so the debt can drag on for decades ; What should I do instead ; Pick a fixed payment above the minimum and don't let it drop. Even twenty pounds more takes years off
      What's the difference between a direct debit and a standing order ; With a standing order you tell your bank to send a fixed sum. With a direct debit you let a company collect, and it can vary the amount after giving notice ; Which is safer ; Direct debits come with a guarantee, so mistakes are refunded. Standing orders suit things like rent, where you want the control
      What does compound interest really mean ; You earn interest on earlier interest, so growth starts slowly and speeds up. Divide 72 by the rate to see roughly how many years a sum takes to double ; Does it work the same way on debt ; Exactly the same, which is why clearing expensive debt usually comes before saving
  - script: |
      U: [[At work today,|Work thing.|I could use some advice about work.]] <situation>. [[How would you handle it?|What would you do?|Am I overreacting?]]
      A: <advice>.
      U: <doubt>?
      A: <reply>.
    table: |
      situation ; advice ; doubt ; reply
      A colleague presented my analysis as if it were his own ; Talk to him privately and assume it was carelessness. Say that you'd like to be named next time, or to present that part yourself ; And if he does it again ; Then start sending your work to the wider group directly, so the record speaks for itself, and mention it to <boss>
      I've been handed a third project and I'm already behind on two ; Don't refuse and don't just absorb it. List all three with realistic dates and ask <boss> which should slip ; Won't that look as if I can't cope ; It usually looks like the opposite. What managers dislike is finding out in the last week
      The new starter asks me something every ten minutes ; Offer two fixed times a day and ask her to save questions for those, unless she's completely stuck ; Isn't that a bit cold ; Not if you're generous when the time comes. She'll also answer half of them herself while she waits
      I have to write my own appraisal and my mind is blank ; Scroll back through your calendar and sent mail, a month at a time, and note anything that you finished. Then say what changed because of each ; How do I do that without boasting ; Stick to facts and figures and leave out the adjectives. A plain account of what happened isn't a boast
      I was talked over three times in one meeting ; Keep a short phrase ready, such as "let me just finish this", and say it evenly without stopping. Speaking early in a meeting also helps ; What if I freeze ; Ask a friendly colleague beforehand to hand the floor back to you. You can return the favour
      Our weekly meeting has grown to ninety minutes and decides nothing ; Suggest that updates go in writing the day before, and that the meeting covers only what needs a decision ; How do I raise it when it's not my meeting ; Offer it as a month's experiment, and volunteer to collect the updates. People rarely turn down someone else doing the work
  - script: |
      U: <news>!
      A: [[That's lovely to hear.|Oh, well done.|What good news.]] <ask>?
      U: <detail>.
      A: <close>.
    table: |
      news ; ask ; detail ; close
      I finally baked a loaf that wasn't a brick ; What did you do differently ; I left it to rise overnight in the fridge and stopped poking it. <partner> ate half of it standing at the counter ; Time does most of the work with bread. Write down exactly what you did while you still remember
      We won the pub quiz last night, for the first time ever ; What swung it ; A whole round on flags, and it turns out <friend> has been secretly memorising them since the age of nine ; Every team needs one of those. You'll have a title to defend now
      I've cleared out the whole spare room ; How much went in the end ; Six bags to the charity shop and a printer that hasn't worked since we moved in. I found my old school reports at the bottom ; That's a proper day's work. Decide what the room is for soon, or things will creep back in
      There are blue tits nesting in the box we put up ; Can you see it from indoors ; From the kitchen sink, so the washing-up now takes twice as long. They've been carrying moss in all morning ; They'll be in and out hundreds of times a day once the eggs hatch. Leave the box shut until the autumn
      I had a whole conversation in Spanish today ; Who was it with ; A lost tourist at the bus stop. I'm fairly sure I sent her the right way, and she didn't switch to English once ; Not switching is the real compliment. That's worth a month of exercises
      I mended my own jumper ; How did it come out ; Lumpy, and in the wrong shade of blue, but the elbow no longer has a hole in it. I learnt it from a video ; Visible mending is quite the fashion, so you can claim it was on purpose
      I've gone a whole week without buying lunch ; Was it hard to keep up ; Only on Thursday, when the whole office went for noodles and I had a sad box of couscous ; Allow yourself one day out a week and it's far more likely to last
  - script: |
      U: [[I need to get organised.|Help me make a list.|Talk me through this.]] <task>. [[Where do I start?|What am I forgetting?|What order do I do things in?]]
      A: <first>. <second>. <third>.
      U: [[I'd never have thought of the last one.|That's less than I feared.|Good, I'll start tonight.]] <worry>?
      A: <reply>.
    table: |
      task ; first ; second ; third ; worry ; reply
      We're looking after <friend>'s dog for a week ; Get the food, the lead and the usual routine in writing ; Ask for the vet's number and permission to use it ; Move chocolate, grapes and shoes out of reach ; What if he whines all night ; Put his own bed near yours with something that smells of home. Most settle by the third night
      I'm painting the hallway this weekend ; Wash the walls and fill the holes the day before ; Do the edges with a brush, then roll while they're still wet ; Pull the masking tape off before the last coat dries ; Do I really need two coats ; Nearly always. One looks fine while it's wet, and patchy by morning
      I want to sell my old bike ; Clean it and pump up the tyres ; Photograph it outdoors from the chain side, and give the frame size ; Note the frame number and write the buyer a receipt ; Should I let people test ride it ; Yes, but hold the full price in your hand while they do
      Ten years of photos are scattered over three devices ; Copy everything to one drive before you delete anything ; Sort by year and let software find the duplicates ; Keep a second copy somewhere other than the flat ; Do I have to go through them all ; No. Pick twenty favourites from each year and leave the rest be
      I'm running a stall at the street fair ; Price everything beforehand, in round numbers ; Bring plenty of change and a way to take cards ; Pack weights for the tablecloth, because there's always wind ; What if nothing sells ; Halve the prices for the last hour, and stand in front of the table and not behind it
      We're going away for a fortnight ; Run down the fridge and take the bins out last thing ; Leave a key with someone and put a lamp on a timer ; Turn the water off at the stopcock ; Should the heating go off completely ; Leave it on the frost setting if there's any chance of a cold snap
  - script: |
      U: [[Which is right,|Grammar check for something I'm writing:|I always get this wrong. Is it]] <pair>?
      A: <rule>.
    table: |
      pair ; rule
      "affect" or "effect" in "this won't ___ the deadline" ; Affect. It's nearly always the verb, and effect is the noun, so a delay affects you and has an effect
      "fewer" or "less" in "___ than ten people came" ; Fewer, since you can count people. Less is for amounts, and also for time, money and distance
      "I" or "me" in "send it to <boss> and ___" ; Me. Take the other person out and you can hear it, as you'd never say "send it to I"
      "practice" or "practise" in "I need to ___ more" ; Practise with an s, in British spelling, because it's the verb. It works just like advice and advise
      "its" or "it's" in "the team lost ___ way" ; Its, with no apostrophe. If you can't expand it to "it is" or "it has", leave the apostrophe out
probes:
  early_fact:
    - values: {value: "[[architect|midwife|locksmith|surveyor|beekeeper|translator]]"}
      parts:
        - |
          U!: Spent the evening on the phone to my dad. He retired last spring after thirty years as the town's only <value>, and he has no idea what to do with himself.
          A: That's a big change after so long. Regular calls probably help more than he lets on.
      question: "[[What did my father do for a living?|What was my father's profession?]]"
      reference: <value>
    - values: {value: "[[Aberdeen|Swansea|Galway|Norwich|Carlisle|Plymouth]]"}
      parts:
        - |
          U!: The smell of rain today took me right back to <value>. We lived there from when I was born until I turned sixteen, and I still miss it.
          A: Smells do that like nothing else. It might be worth a weekend visit some time.
      question: "[[Where did I grow up?|In which town did I spend my childhood?]]"
      reference: <value>
  corrected:
    - values: {old: "[[3|5|6|9]] June", value: "[[14|17|22|26]] July"}
      parts:
        - |
          U: My driving theory test is booked for <old>, so I'd better start on the practice questions.
          A: Ten minutes a day will get you there comfortably. The hazard clips are the part that catches people out.
        - |
          U!: The test centre wrote to say they've overbooked, and my theory slot has been moved to <value>.
          A: Annoying, but it does give you more time to practise. I'll go by the new date.
      question: When is my driving theory test?
      reference: <value>
    - values: {old: "[[Lucia's|The Olive Tree|Saffron House]]", value: "[[The Copper Pot|Little Hanoi|Marlowe's|The Boathouse]]"}
      parts:
        - |
          U: I've booked <old> for our anniversary dinner. It's a surprise, so not a word to <partner>.
          A: My lips are sealed. It's worth telling the restaurant the occasion, as you may get a better table.
        - |
          U!: The place I'd booked for the anniversary has had a kitchen fire, so we're going to <value> instead.
          A: What bad luck, and well done for finding another table. The surprise is still safe.
      question: Which restaurant are we going to for our anniversary dinner?
      reference: <value>
  two_facts:
    - values: {name: "[[Mirela|Odette|Farah|Greta]]", value: "[[Lisbon|Toronto|Osaka|Nairobi|Helsinki]]"}
      parts:
        - |
          U!: My sister <name> came round and stayed until one in the morning. We always say we'll have an early night and never do.
          A: It sounds like the good kind of tired. Go easy on yourself today.
        - |
          U!: Big news, <name> got the job and is moving to <value> in the autumn. I'm thrilled and a bit heartbroken.
          A: Both make sense. Putting a first visit in the diary can make the goodbye easier.
      question: Which city is my sister going to live in?
      reference: <value>
    - values: {name: "[[Mr Okafor|Mr Lindqvist|Mr Baptiste]]", value: "[[cello|trombone|accordion|clarinet]]"}
      parts:
        - |
          U!: Finally met the man who moved in next door. He's called <name>, and he brought round a jar of his own marmalade.
          A: That's a promising start. Returning the jar with something in it is the traditional reply.
        - |
          U!: I went to a concert at the town hall, and who should be on stage playing the <value> but <name>.
          A: What a nice surprise. People are usually delighted to hear that they were spotted.
      question: What instrument does my neighbour play?
      reference: <value>
  instruction:
    - parts:
        - |
          U!: One rule for the future: whenever I ask for a pep talk, keep it to twenty words at most. Long ones make me cringe.
          A: Understood. Short and bracing it is.
      question: I'm about to give my presentation and I feel sick. Pep talk, please.
      check: {max_words: 20}
  tool_value:
    - values: {value: "<#4>"}
      parts:
        - |
          U: Has the message about my new boots come through? I think they went to one of those lockers.
          C: search_inbox {"query": "boots locker"}
          T!: {"from": "ParcelPoint", "subject": "Your boots are ready to collect", "body": "Go to the lockers at the station and enter the pickup code <value>. We hold parcels for 30 days."}
          A: Yes, they're waiting in the lockers at the station. Ask me for the code when you get there.
      question: I'm at the station lockers. What code do I enter to get my parcel?
      reference: <value>
  follow_up:
    - values: {value: "[[bookbinding|upholstery|calligraphy|stained glass]]"}
      parts:
        - |
          U: The college leaflet came and I fancy an evening class. Which three would you pick for me?
          A!: The first is pottery, on Mondays. The second is <value>, on Wednesdays. The third is life drawing, on Fridays.
          U: Mondays are hopeless, I never get away from work on time.
          A: Then let's rule that one out. There's no point paying for something you'll keep missing.
          U: And by Friday I'm usually too tired to hold a pencil.
          A: That does narrow it down rather neatly.
      question: Sorry, what was the second one again?
      reference: <value>
  old_topic:
    - values: {value: "[[rhubarb|garlic|asparagus|gooseberries]]"}
      parts:
        - |
          U: After two years on the waiting list I've been given an allotment! It's waist-high in weeds.
          A: Congratulations! Clear one bed and cover the rest with cardboard, so it doesn't overwhelm you.
          U!: One bed it is. I'll start with <value> and leave everything else until next year.
          A: A good choice, and it mostly looks after itself.
      question: Going back to the allotment, what did I decide to plant first?
      reference: <value>
    - values: {value: "[[350|425|600|750]] pounds"}
      parts:
        - |
          U: The sofa has finally collapsed. A spring came through while I was sitting on it.
          A: Time for a new one, then. Measure the doorway first, and decide on a limit before you see a showroom.
          U!: We talked it over, and we won't go above <value> for the new one, delivery included.
          A: That's realistic, especially for ex-display models.
      question: About the sofa we discussed a while ago, what budget did we settle on?
      reference: <value>
  distractor:
    - values: {value: "<#2>B", other: "<#2>F"}
      parts:
        - |
          U!: So that I don't forget, my locker at the swimming pool is number <value>.
          A: Noted. Ask me when you're standing there dripping.
        - |
          U: So that I don't forget, my locker at the office is number <other>.
          A: Got it, I'll keep that one for you.
      question: Which locker is mine when I go for a swim?
      reference: <value>
    - values: {value: "[[penicillin|latex|codeine]]", other: "[[aspirin|iodine|ibuprofen]]"}
      parts:
        - |
          U!: For the forms I keep having to fill in: my mum is allergic to <value>.
          A: I'll remember that. It's worth having on a card in her purse too.
        - |
          U: For the forms I keep having to fill in: my aunt is allergic to <other>.
          A: Noted. Her pharmacy should have it on record as well.
      question: What does my mother have an allergy to?
      reference: <value>
  unanswerable:
    - question: "[[What is my brother's middle name?|Which school did my cousin go to?|What is the registration number of our car?|What blood group am I?]]"
