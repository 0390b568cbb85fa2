//! The languages that a model may know, by every name that people give them.

/// Each entry is Whisper's code, the English name, then other codes and names.
const LANGUAGES: &str = "\
    af,Afrikaans;am,Amharic;ar,Arabic;as,Assamese;az,Azerbaijani;ba,Bashkir;be,Belarusian;\
    bg,Bulgarian;bn,Bengali,Bangla;bo,Tibetan;br,Breton;bs,Bosnian;ca,Catalan,Valencian;cs,Czech;\
    cy,Welsh;da,Danish;de,German;el,Greek;en,English;es,Spanish,Castilian;et,Estonian;eu,Basque;\
    fa,Persian,Farsi;fi,Finnish;fo,Faroese;fr,French;gl,Galician;gu,Gujarati;ha,Hausa;\
    haw,Hawaiian;he,Hebrew,iw;hi,Hindi;hr,Croatian;ht,Haitian Creole,Haitian;hu,Hungarian;\
    hy,Armenian;id,Indonesian,in;is,Icelandic;it,Italian;ja,Japanese;jw,Javanese,jv;ka,Georgian;\
    kk,Kazakh;km,Khmer;kn,Kannada;ko,Korean;la,Latin;lb,Luxembourgish,Letzeburgesch;ln,Lingala;\
    lo,Lao;lt,Lithuanian;lv,Latvian;mg,Malagasy;mi,Maori,Māori;mk,Macedonian;ml,Malayalam;\
    mn,Mongolian;mr,Marathi;ms,Malay;mt,Maltese;my,Burmese,Myanmar;ne,Nepali;nl,Dutch,Flemish;\
    nn,Nynorsk,Norwegian Nynorsk;no,Norwegian,nb,Bokmål,Norwegian Bokmål;oc,Occitan;\
    pa,Punjabi,Panjabi;pl,Polish;ps,Pashto,Pushto;pt,Portuguese;ro,Romanian,Moldavian,Moldovan;\
    ru,Russian;sa,Sanskrit;sd,Sindhi;si,Sinhala,Sinhalese;sk,Slovak;sl,Slovenian,Slovene;sn,Shona;\
    so,Somali;sq,Albanian;sr,Serbian;su,Sundanese;sv,Swedish;sw,Swahili;ta,Tamil;te,Telugu;\
    tg,Tajik;th,Thai;tk,Turkmen;tl,Tagalog,fil,Filipino;tr,Turkish;tt,Tatar;uk,Ukrainian;ur,Urdu;\
    uz,Uzbek;vi,Vietnamese;yi,Yiddish;yo,Yoruba;yue,Cantonese;zh,Chinese,cmn,Mandarin";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Language {
    pub code: &'static str,
    pub name: &'static str,
}

impl Language {
    pub const ENGLISH: Self = Self { code: "en", name: "English" };

    pub fn all() -> impl Iterator<Item = Self> {
        LANGUAGES.split(';').filter_map(Self::from_entry)
    }

    /// Reads a code or an English name in any case. A region or script after it is ignored.
    pub fn parse(typed: &str) -> Option<Self> {
        let wanted = typed.split(['-', '_', '(']).next()?.trim().to_lowercase();
        let names_it = |entry: &&str| entry.split(',').any(|name| name.to_lowercase() == wanted);
        LANGUAGES.split(';').find(names_it).and_then(Self::from_entry)
    }

    fn from_entry(entry: &'static str) -> Option<Self> {
        let mut names = entry.split(',');
        Some(Self { code: names.next()?, name: names.next()? })
    }
}

#[cfg(test)]
mod tests {
    use super::Language;

    #[test]
    fn a_language_is_found_as_people_type_it() {
        let code = |typed| Language::parse(typed).map(|language| language.code);
        for typed in ["de", "DE", "de-DE", "de_AT.UTF-8", "German", " german ", "German (Austria)"]
        {
            assert_eq!(code(typed), Some("de"), "{typed}");
        }
        let tags = ["zh-Hant-TW", "nb-NO", "fil", "jv", "haitian creole"];
        assert_eq!(tags.map(code), ["zh", "no", "tl", "jw", "ht"].map(Some));
        assert_eq!(["", "xx", "Klingon", "-de"].map(code), [None; 4]);
    }
}
