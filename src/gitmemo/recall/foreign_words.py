"""These are the function words and the small talk of other languages that use spaces.

Published lists of stop words do not serve: they lack the small talk, and they have words such as
"local", "force" and "logo", which name a subject in English.
"""

from typing import NamedTuple


class Language(NamedTuple):
    own: str  # These words are minor wherever they stand.
    also_english: str  # These are minor only beside the language's own.


LANGUAGES = {
    "German": Language(
        """
        aber alles als auch auf aus ausser bei beim bist bitte damit danach dank danke dankeschön
        dann darf das dass dein dem denn der deshalb dich diese diesem diesen dieser dieses doch
        dort durch eigentlich ein eine einem einen einer eines einfach einmal einverstanden erledigt
        erst es etwas euch fortfahren für ganz gegen geht gehts genau gerade gern gerne gestern gibt
        gut hab habe haben hallo hast hatte heute hier ich ihm ihn ihr ihre immer ist ja jawohl jede
        jeder jetzt kann kannst kein keine keinen klappt klar klasse klingt können könnte lass los
        mach mache machen machs macht mehr mein meine meinen mich mir möchte muss müssen nach
        natürlich nee nein nicht nichts noch nun nur ob oder ohne ordnung passt perfekt prima
        richtig schon schön sehr sein seine sich sie sieht sind soll sollen sollte sondern stimmt um
        und uns unser unsere unter über verstanden viel vielen vom von vor wann waren warum weil
        weiter weitermachen welche welchem welchen welcher welches wenn wer werden wie wieder wir
        wird wo wurde wurden zu zum zur zwischen
        """,
        "bin bis da den des die dir du hat im mal man mit morgen super war",
    ),
    "Spanish": Language(
        """
        acuerdo adelante ahora al algo aquí así aunque bien buena bueno cada claro como continuar
        continúa correcto cómo cual cuando cuál cuándo dale de debe desde después donde dónde ella
        ellos entendido entonces entre es esa ese eso esta estamos estas está están este esto estos
        estoy él favor fue genial gracias hace hacer hacia hasta haz hazlo hola hoy las listo lo los
        luego más mismo muchas mucho muy nada necesito nos nosotros nuestra nuestro nunca otra otro
        para parece perfecto pero podemos por porque procede puede puedes puedo que qué quiero quién
        seguir si siempre sigamos sigue sí sobre también tengo tiene todas una unas unos usted vale
        vamos venga y ya
        """,
        "con del e el en era ha hay la les mi o se ser sin solo son su sus te todo todos tu un",
    ),
    "French": Language(
        """
        accord allez allons alors après aussi avant avec avez avoir à beaucoup bien bon bonjour
        bonne ce cela ces cet cette chaque chez continuez ça dans de depuis déjà doit donc elle
        elles encore entendu est était être faire fais fait faites faut ici il ils je le leur leurs
        lui maintenant mais marche merci même moi nickel non nos notre nous ouais oui où parce
        parfait pas peut peux plait plaît pourquoi pouvez qu quand que quel quelle quelles quels qui
        quoi rien sont suis sur sûr toi toujours tous tout toute toutes très une va vas veux voilà
        votre vous y
        """,
        "ai au aux car ci comment compris des du en et la les ma mes mon ne ont ou par parti plus "
        "pour sa sans se ses son ta te ton tu un",
    ),
    "Portuguese": Language(
        """
        agora ainda ao aos aqui assim até às beleza bem boa bom certo claro combinado como continua
        continuar de depois deve ela ele eles em então entendi essa esse esta está estão este eu é
        faça favor faz fazer foi frente hoje isso isto já mais mas meu minha muito nao nas não nossa
        nosso obrigada obrigado olá onde otimo ótimo para pela pelo perfeito pode podemos por porque
        posso pra preciso prosseguir prossiga quais qual quando que quem quero são segue seguir sem
        seu siga sim sua também tá tem tudo uma umas vai valeu vamos você
        """,
        "com da das dos e era na nos o os ou se ser um",
    ),
    "Italian": Language(
        """
        alla anche avanti bene certo che dal degli dei della delle dello essere fallo gli grazie nel
        nella ogni perché perfetto prego procedi quello questa questo sì sono sul vai viene
        """,
        "chi con da del di e la ma o per pure se su un",
    ),
    "Dutch": Language(
        """
        bedankt bij dat deze een goed het maar naar niet ook prima uit voor worden wordt zijn
        """,
        "aan als dan die en met om op te van",
    ),
    "Indonesian": Language(
        """
        adalah atau dalam dari dengan itu kasih lanjut lanjutkan pada sebuah semua terima tidak
        untuk yang
        """,
        "dan di ini ke",
    ),
}
FOREIGN = frozenset(word for language in LANGUAGES.values() for word in language.own.split())

RUSSIAN = """
    а ага без благодарю бы был была были было быть в вам вас верно вот вперёд все всё вы где да
    давай давайте дальше действуй делай для до его ее её если есть еще ещё же за здесь и из или
    именно их к как какой когда конечно кто ладно ли меня мне мной может можешь можно мой мы на над
    надо нам нас наш не нет ни но норм ну нужно о об ок окей он она они оно от отлично очень по под
    поехали пожалуйста понял понятно после почему при привет продолжай продолжайте продолжим с
    сделай сейчас со согласен спасибо супер так также там теперь то тоже только тут ты у угу уже
    хорошо хочу чем через что чтобы это этого этой этом этот я
"""
