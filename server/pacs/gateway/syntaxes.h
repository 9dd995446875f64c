#pragma once

// The transfer syntaxes in which instances are taken: those that the engine decodes and that DCMTK
// 3.6.7 can carry, which leaves out HTJ2K.

#include <dcmtk/dcmdata/dcuid.h>

#include <array>

namespace tomoseg::pacs {

inline constexpr std::array kLosslessSyntaxes = {
    UID_LittleEndianExplicitTransferSyntax, UID_LittleEndianImplicitTransferSyntax,
    UID_BigEndianExplicitTransferSyntax,    UID_DeflatedExplicitVRLittleEndianTransferSyntax,
    UID_RLELosslessTransferSyntax,          UID_JPEGProcess14TransferSyntax,
    UID_JPEGProcess14SV1TransferSyntax,     UID_JPEGLSLosslessTransferSyntax,
    UID_JPEG2000LosslessOnlyTransferSyntax};

inline constexpr std::array kLossySyntaxes = {
    UID_JPEGProcess1TransferSyntax, UID_JPEGProcess2_4TransferSyntax, UID_JPEGLSLossyTransferSyntax,
    UID_JPEG2000TransferSyntax};

}  // namespace tomoseg::pacs
