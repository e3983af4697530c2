"""A Kafka connection in the words of Java's client."""

import re

from headwater.connectors.flink import certificates
from headwater.errors import BuildError
from headwater.spec.systems.kafka import KafkaConnection

_SECURITY = "org.apache.flink.kafka.shaded.org.apache.kafka.common.security"
# Both clients have these, with one meaning. The rest of the tuning is librdkafka's own.
_SHARED = {
    *("client.rack", "compression.type", "fetch.max.bytes", "linger.ms"),
    *("max.partition.fetch.bytes", "request.timeout.ms"),
}
_DECISIVE = re.compile(r"(security|sasl|ssl|enable\.ssl|enable\.sasl)\..*|partitioner")


def kafka_options(spec: KafkaConnection) -> tuple[dict[str, str], list[str]]:
    """With the secrets among them."""
    if spec.tls_mode == "require":
        raise BuildError(
            f'connection "{spec.name}" has tls: require, but Flink always checks the brokers\' certificates; '
            "set tls to verify, with tls_ca if need be"
        )
    for name in filter(_DECISIVE.fullmatch, spec.options):
        raise BuildError(f'connection "{spec.name}" has the option "{name}", which Flink cannot follow')
    protocol = "PLAINTEXT" if spec.tls_mode == "off" else "SSL"
    properties = {
        "bootstrap.servers": spec.place,
        "security.protocol": f"SASL_{protocol}" if spec.user else protocol,
        "enable.metrics.push": "false",
    } | {name: value for name, value in spec.options.items() if name in _SHARED}
    secrets = list(spec.secrets().values())
    if spec.user:
        module = "plain.PlainLoginModule" if spec.sasl == "plain" else "scram.ScramLoginModule"
        password = _quoted(spec.password.get_secret_value() if spec.password else "")
        signing = f"{_SECURITY}.{module} required username={_quoted(spec.user)} password={password};"
        properties |= {"sasl.mechanism": spec.sasl.upper(), "sasl.jaas.config": signing}
        secrets.append(signing)
    if spec.tls_ca:
        properties["ssl.truststore.type"] = "PEM"
        properties["ssl.truststore.certificates"] = certificates.certificates_pem(spec.tls_ca)
    if spec.tls_cert:
        secrets.append(key := certificates.key_pem(spec.tls_key or spec.tls_cert))
        properties |= {"ssl.keystore.type": "PEM", "ssl.keystore.key": key}
        properties["ssl.keystore.certificate.chain"] = certificates.certificates_pem(spec.tls_cert)
    return {f"properties.{name}": value for name, value in properties.items()}, secrets


def _quoted(text: str) -> str:
    """For JAAS."""
    return '"' + text.translate({92: "\\\\", 34: '\\"', 10: "\\n", 13: "\\r"}) + '"'
